# Sealed Secrets: pkg/apis/sealedsecrets/v1alpha1/types.go and pkg/controller/controller.go in bitnami-labs/sealed-secrets.
rules:
  # The controller can be told to write no status.
  - kind: SealedSecret.bitnami.com
    healthy: object.isTrue('Synced') || !has(object.status.conditions) || !has(object.status)
    failed: object.isFalse('Synced')
    message: object.condition('Synced')
