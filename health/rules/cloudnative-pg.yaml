# CloudNativePG. The phases are those of api/v1 in github.com/cloudnative-pg/cloudnative-pg, as internal/controller sets them.
rules:
  # Bootstrapping, a switchover, a failover and an upgrade all wait. A supervised update stops until someone promotes a replica.
  - kind: Cluster.postgresql.cnpg.io
    suspended: |
      object.metadata.annotations['cnpg.io/hibernation'] == 'on' && object.isTrue('cnpg.io/hibernation') ||
      object.metadata.annotations['cnpg.io/reconciliationLoop'] == 'disabled' || object.status.phase == 'Waiting for user action'
    healthy: |
      object.status.phase == 'Cluster in healthy state' && object.status.?readyInstances.orValue(0) >= object.spec.?instances.orValue(0)
    failed: |
      object.status.phase in [
        'Cluster is unrecoverable and needs manual intervention',
        'Cluster has incomplete or invalid image catalog',
        'Cluster cannot proceed to reconciliation due to an unknown plugin being required',
        'Cluster cannot execute instance online upgrade due to missing architecture binary',
        'Unable to create required cluster objects',
        'Invalid cluster definition',
      ]
    message: &phase |
      object.status.phase + (has(object.status.phaseReason) ? ': ' + object.status.phaseReason : '')

  # Older operators give a pooler no phase. It is inactive until its cluster's Secrets exist.
  - kind: Pooler.postgresql.cnpg.io
    suspended: object.status.phase == 'paused'
    healthy: object.?status.phase.orValue('active') == 'active'
    failed: object.status.phase == 'failed'
    message: *phase

  - kind: Backup.postgresql.cnpg.io
    healthy: object.status.phase == 'completed'
    failed: object.status.phase in ['failed', 'walArchivingFailing', 'invalid backup definition']
    message: |
      [object.status.?error, object.status.phase]

  # A role or a database that this one needs may be made a moment later, and the next try is half a minute away.
  - &applied
    kind: Database.postgresql.cnpg.io
    healthy: object.status.applied
    failed: |
      !object.status.applied && !object.status.message.matches('does not exist|not found|connect')
  - {<<: *applied, kind: Publication.postgresql.cnpg.io}
  - {<<: *applied, kind: Subscription.postgresql.cnpg.io}
