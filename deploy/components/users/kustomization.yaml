# Lets callers be people as well as ServiceAccounts. The right to impersonate any group is that of a cluster admin.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ClusterRole, name: landfall}
    patch: |
      - op: add
        path: /rules/-
        value: {apiGroups: [""], resources: [users, groups], verbs: [impersonate]}
      - op: add
        path: /rules/-
        value: {apiGroups: [authentication.k8s.io], resources: ["*"], verbs: [impersonate]}
