# Prometheus Operator. The conditions are those of pkg/apis/monitoring/v1 in
# github.com/prometheus-operator/prometheus-operator, as pkg/operator writes them.
rules:
  # Available is false or Degraded while pods start, and true of the old pods before they are replaced.
  # Older operators write no status at all.
  - &server
    kind: Prometheus.monitoring.coreos.com
    healthy: |
      ['Available', 'Reconciled'].all(t, object.condition(t).status in ['', 'True']) &&
      object.?status.unavailableReplicas.orValue(0) == 0 &&
      (object.spec.updateStrategy.type == 'OnDelete' || !object.?status.updatedReplicas.hasValue() ||
        object.status.updatedReplicas >= object.status.?replicas.orValue(0))
    failed: object.isFalse('Reconciled')
    message: |
      ['Reconciled', 'Available'].filter(t, !object.isTrue(t)).map(t, object.condition(t))
  - {<<: *server, kind: PrometheusAgent.monitoring.coreos.com}
  - {<<: *server, kind: Alertmanager.monitoring.coreos.com}
  - {<<: *server, kind: ThanosRuler.monitoring.coreos.com}

  # These get a status only under a feature gate: one binding for each server that selects them.
  - &configuration
    kind: ServiceMonitor.monitoring.coreos.com
    healthy: object.?status.bindings.orValue([]).all(b, b.isTrue('Accepted'))
    failed: object.status.bindings.exists(b, b.isFalse('Accepted'))
    message: object.status.bindings.filter(b, !b.isTrue('Accepted')).map(b, b.condition('Accepted'))
  - {<<: *configuration, kind: PodMonitor.monitoring.coreos.com}
  - {<<: *configuration, kind: Probe.monitoring.coreos.com}
  - {<<: *configuration, kind: ScrapeConfig.monitoring.coreos.com}
  - {<<: *configuration, kind: PrometheusRule.monitoring.coreos.com}
  - {<<: *configuration, kind: AlertmanagerConfig.monitoring.coreos.com}
