checks:
- prometheus: http://prometheus.monitoring:9090
  query: max(queue_depth{namespace="NAMESPACE", pod=~"$pods"})
  max: 100
