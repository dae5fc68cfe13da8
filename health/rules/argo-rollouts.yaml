# Argo Rollouts. The fields are those of pkg/apis/rollouts/v1alpha1 in github.com/argoproj/argo-rollouts, and
# utils/rollout says what the phases mean.
rules:
  # A pause with a duration is waited out, and so is an inconclusive analysis. One that only a promotion ends is suspended.
  # Before 1.0 there is no phase, so the counters and conditions decide.
  - kind: Rollout.argoproj.io
    suspended: |
      object.spec.?paused.orValue(false) ||
      object.status.?phase.orValue('Paused') == 'Paused' && !object.status.?abort.orValue(false) &&
      object.status.pauseConditions.exists(p,
        p.reason == 'CanaryPauseStep' && !object.spec.strategy.canary.steps[object.status.currentStepIndex].?pause.duration.hasValue() ||
        p.reason == 'BlueGreenPause' && (!object.spec.strategy.blueGreen.?autoPromotionEnabled.orValue(true) ||
          object.spec.strategy.blueGreen.?autoPromotionSeconds.orValue(0) == 0))
    progressing: |
      has(object.spec.workloadRef) &&
      object.metadata.annotations['rollout.argoproj.io/workload-generation'] != object.status.workloadObservedGeneration
    failed: |
      object.status.phase == 'Degraded' || object.status.abort || object.isTrue('InvalidSpec') ||
      !has(object.status.phase) && object.condition('Progressing').reason in ['RolloutAborted', 'ProgressDeadlineExceeded']
    healthy: |
      has(object.status.phase) ? object.status.phase == 'Healthy' :
        object.status.?pauseConditions.orValue([]).size() == 0 &&
        object.status.?stableRS.or(object.status.?canary.stableRS).or(object.status.?blueGreen.activeSelector) ==
          optional.of(object.status.currentPodHash) &&
        [object.status.?updatedReplicas, object.status.?availableReplicas].all(n, n.orValue(0) >= object.spec.?replicas.orValue(1))
    message: |
      [
        object.isTrue('InvalidSpec') ? [object.condition('InvalidSpec')] : [],
        object.isFalse('Progressing') ? [object.condition('Progressing')] : [],
        object.status.?message,
      ]

  # A run with a metric that has an interval and no count never ends by itself.
  - kind: AnalysisRun.argoproj.io
    healthy: |
      object.status.phase == 'Successful' ||
      object.status.phase == 'Running' && object.spec.metrics.exists(m, has(m.interval) && !has(m.count)) &&
      object.status.metricResults.size() == object.spec.metrics.size() && object.status.metricResults.all(m, m.?successful.orValue(0) > 0)
    failed: object.status.phase in ['Failed', 'Error', 'Inconclusive']
    message: &phase |
      {'reason': object.status.phase, 'message': object.status.?message.orValue('')}

  # An experiment with no duration and no required analysis runs until someone stops it.
  - kind: Experiment.argoproj.io
    healthy: |
      object.status.phase == 'Successful' ||
      object.status.phase == 'Running' && !has(object.spec.duration) &&
      !object.spec.?analyses.orValue([]).exists(a, a.?requiredForCompletion.orValue(false))
    failed: object.status.phase in ['Failed', 'Error', 'Inconclusive']
    message: *phase

  - {kind: AnalysisTemplate.argoproj.io, healthy: true}
  - {kind: ClusterAnalysisTemplate.argoproj.io, healthy: true}
