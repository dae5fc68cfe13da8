# Stands in for the KloverCloud agent. It needs a Secret named landfall-klovercloud with that agent's variables.
# Jobs run as the ServiceAccount klovercloud, which can do nothing until you bind roles to it.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - account.yaml
patches:
  - target: {kind: Deployment, name: landfall}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/envFrom, value: [{secretRef: {name: landfall-klovercloud}}]}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--klovercloud-as=system:serviceaccount:landfall:klovercloud"}
  # Only LIGHTHOUSE_ENABLED=true needs these.
  - target: {kind: ClusterRole, name: landfall}
    patch: |
      - op: add
        path: /rules/-
        value:
          apiGroups: [""]
          resources: [namespaces, services, pods, serviceaccounts, secrets, configmaps, persistentvolumeclaims, persistentvolumes, events]
          verbs: [get, list, watch]
      - op: add
        path: /rules/-
        value: {apiGroups: [apps], resources: [deployments, daemonsets, replicasets, statefulsets], verbs: [get, list, watch]}
      - op: add
        path: /rules/-
        value: {apiGroups: [networking.k8s.io], resources: [ingresses, networkpolicies], verbs: [get, list, watch]}
      - op: add
        path: /rules/-
        value: {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings, clusterroles, clusterrolebindings], verbs: [get, list, watch]}
