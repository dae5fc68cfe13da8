# External Secrets. The conditions are those of apis/externalsecrets in github.com/external-secrets/external-secrets,
# as pkg/controllers writes them. Ready is absent until the first try has ended, so false is always an error.
rules:
  # syncedResourceVersion starts with the generation that was last synced. A secret that is never refreshed keeps its first.
  - &secret
    kind: ExternalSecret.external-secrets.io
    progressing: |
      object.isTrue('Ready') && int(object.status.syncedResourceVersion.split('-')[0]) < object.metadata.generation &&
      (object.spec.refreshPolicy == 'OnChange' ||
        object.spec.?refreshPolicy.orValue('') != 'CreatedOnce' && duration(object.spec.?refreshInterval.orValue('1h')) > duration('0s'))
    healthy: object.isTrue('Ready')
    failed: object.isFalse('Ready')
  - {<<: *secret, kind: PushSecret.external-secrets.io}

  - &store
    kind: SecretStore.external-secrets.io
    healthy: object.isTrue('Ready')
    failed: object.isFalse('Ready')
  - {<<: *store, kind: ClusterSecretStore.external-secrets.io}

  # Older versions report a failure as NotReady or PartiallyReady, and keep the earlier conditions.
  - &cluster
    kind: ClusterExternalSecret.external-secrets.io
    healthy: object.isTrue('Ready') && object.status.conditions[size(object.status.conditions) - 1].type == 'Ready'
    failed: object.isFalse('Ready') || size(object.status.failedNamespaces) > 0
    message: |
      [
        object.status.?failedNamespaces.orValue([]).map(n, 'namespace ' + n.namespace + ': ' + n.?reason.orValue('failed')),
        object.status.conditions[size(object.status.conditions) - 1],
      ]
  - {<<: *cluster, kind: ClusterPushSecret.external-secrets.io}
