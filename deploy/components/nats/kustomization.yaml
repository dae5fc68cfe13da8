# Two replicas on external NATS servers. It needs a Secret named landfall-nats with the keys url and cluster.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: landfall}
    patch: |
      - {op: replace, path: /spec/replicas, value: 2}
      - {op: replace, path: /spec/strategy, value: {type: RollingUpdate}}
      - {op: remove, path: /spec/template/spec/volumes/0}
      - {op: remove, path: /spec/template/spec/containers/0/volumeMounts/0}
      - {op: test, path: /spec/template/spec/containers/0/args/3, value: --state=/state}
      - {op: replace, path: /spec/template/spec/containers/0/args/3, value: --cluster=$(CLUSTER)}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --nats-replicas=3}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: LANDFALL_NATS_URL, valueFrom: {secretKeyRef: {name: landfall-nats, key: url}}}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: CLUSTER, valueFrom: {secretKeyRef: {name: landfall-nats, key: cluster}}}
  - target: {kind: PersistentVolumeClaim, name: landfall-state}
    patch: |
      {$patch: delete, apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: landfall-state}}
  # The Lease chooses who runs the feed, and the ConfigMap lists the open jobs.
  - target: {kind: Role, name: landfall}
    patch: |
      - op: add
        path: /rules/-
        value: {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update, delete]}
      - op: add
        path: /rules/-
        value: {apiGroups: [""], resources: [configmaps], verbs: [get, create, patch]}
