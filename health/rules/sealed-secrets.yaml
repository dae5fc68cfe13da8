# Sealed Secrets. The condition is the one that pkg/controller writes, in github.com/bitnami-labs/sealed-secrets.
rules:
  # The controller can be told to write no status.
  - kind: SealedSecret.bitnami.com
    healthy: object.condition('Synced').status in ['', 'True']
    failed: object.isFalse('Synced')
    message: object.condition('Synced')
