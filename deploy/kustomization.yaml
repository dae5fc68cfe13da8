# One agent with its state on a volume. docs/agent.md describes the components that add to it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: landfall
labels:
  - pairs:
      app.kubernetes.io/name: landfall
    includeSelectors: true
resources:
  - namespace.yaml
  - rbac.yaml
  - agent.yaml
images:
  # Name your own build here: make image IMAGE=...
  - name: landfall
    newName: landfall
    newTag: dev
