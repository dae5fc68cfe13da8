# Runs the syncs of config.yaml. It needs a Secret named landfall-syncs with the files that they name under /secrets.
# The agent takes one config file, so to run the feed as well, give that component's file and rule to this one.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: landfall-syncs
    namespace: landfall
    files: [config.yaml]
patches:
  - target: {kind: Deployment, name: landfall}
    patch: |
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: syncs, configMap: {name: landfall-syncs}}}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: syncs, mountPath: /config}}
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: sync-secrets, secret: {secretName: landfall-syncs, optional: true}}}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts/-, value: {name: sync-secrets, mountPath: /secrets}}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --config=/config/config.yaml}
