# KEDA. The conditions are those of apis/keda/v1alpha1 in github.com/kedacore/keda, as controllers/keda and pkg/scaling
# write them.
rules:
  # Active is false whenever there is no load. A TriggerError or a fallback waits, because the source of the metric may
  # still be starting. A failed check means that the object itself is wrong, or that its target is missing.
  - &scaled
    kind: ScaledObject.keda.sh
    suspended: object.isTrue('Paused') && !object.condition('Ready').reason.endsWith('CheckFailed')
    healthy: object.isTrue('Ready') && !object.isTrue('Fallback')
    failed: object.isFalse('Ready') && object.condition('Ready').reason.endsWith('CheckFailed')
    message: |
      [object.isTrue('Ready') ? [] : [object.condition('Ready')], object.isTrue('Fallback') ? [object.condition('Fallback')] : []]
  - {<<: *scaled, kind: ScaledJob.keda.sh}

  - {kind: TriggerAuthentication.keda.sh, healthy: true}
  - {kind: ClusterTriggerAuthentication.keda.sh, healthy: true}
