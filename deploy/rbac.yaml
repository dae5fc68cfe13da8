apiVersion: v1
kind: ServiceAccount
metadata:
  name: landfall
---
# The agent changes nothing in its own name. But for a job or a sync it may act as any ServiceAccount, and so is as
# powerful as the most powerful of them.
# To bound that, name the accounts under resourceNames, or move that rule into Roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: landfall
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  # What a ServiceAccount's token says besides its name.
  - apiGroups: [authentication.k8s.io]
    resources:
      - uids
      - userextras/authentication.kubernetes.io/credential-id
      - userextras/authentication.kubernetes.io/node-name
      - userextras/authentication.kubernetes.io/node-uid
      - userextras/authentication.kubernetes.io/pod-name
      - userextras/authentication.kubernetes.io/pod-uid
    verbs: [impersonate]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: landfall
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: landfall}
subjects:
  - {kind: ServiceAccount, name: landfall}
---
# The sealing key and the self-signed certificate, which the agent makes on its first start.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: landfall
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: landfall
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: landfall}
subjects:
  - {kind: ServiceAccount, name: landfall}
