# A claim that is bound only once a pod uses it.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: NAMESPACE}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  storageClassName: NAMESPACE
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
