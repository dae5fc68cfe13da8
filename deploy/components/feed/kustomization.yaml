# Runs the watches of feed.yaml. The agent watches in its own name, so the rule below must cover each kind.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: landfall-feed
    namespace: landfall
    files: [feed.yaml]
patches:
  - target: {kind: Deployment, name: landfall}
    patch: |
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: feed, configMap: {name: landfall-feed}}}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: feed, mountPath: /config}}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --config=/config/feed.yaml}
  - target: {kind: ClusterRole, name: landfall}
    patch: |
      - op: add
        path: /rules/-
        value: {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list, watch]}
