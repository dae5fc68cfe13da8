# Elastic Cloud on Kubernetes. The phases and colours are those of pkg/apis in github.com/elastic/cloud-on-k8s.
rules:
  # Red is how every cluster starts, so it waits. Yellow lasts for ever where an index has more replicas than there are nodes.
  - kind: Elasticsearch.elasticsearch.k8s.elastic.co
    suspended: &unmanaged object.metadata.annotations['eck.k8s.elastic.co/managed'] == 'false'
    progressing: object.status.phase == 'Ready' && object.status.version != object.spec.version
    healthy: object.status.phase == 'Ready' && object.status.health in ['green', 'yellow']
    failed: object.status.phase in ['Invalid', 'Stalled']
    message: |
      {
        'reason': object.status.phase == 'Ready' ? '' : object.status.phase,
        'message': object.isFalse('ReconciliationComplete') ? object.condition('ReconciliationComplete').message :
          'its health is ' + object.status.?health.orValue('unknown'),
      }

  # These are red until a pod is ready, and have no word for a failure. The version is that of the oldest pod.
  - &application
    kind: Kibana.kibana.k8s.elastic.co
    suspended: *unmanaged
    progressing: object.status.version != object.spec.version
    healthy: object.status.health == 'green'
    message: |
      object.status.health == 'green' ? 'it still runs ' + object.status.version : 'its health is ' + object.status.health
  - {<<: *application, kind: ApmServer.apm.k8s.elastic.co}
  - {<<: *application, kind: EnterpriseSearch.enterprisesearch.k8s.elastic.co}
  - {<<: *application, kind: ElasticMapsServer.maps.k8s.elastic.co}
  - {<<: *application, kind: Beat.beat.k8s.elastic.co}
  - {<<: *application, kind: Agent.agent.k8s.elastic.co}

  # Older operators give Logstash only counters.
  - <<: *application
    kind: Logstash.logstash.k8s.elastic.co
    healthy: |
      has(object.status.health) ? object.status.health == 'green' : object.status.availableNodes >= object.status.expectedNodes

  - kind: StackConfigPolicy.stackconfigpolicy.k8s.elastic.co
    suspended: *unmanaged
    healthy: object.status.phase == 'Ready'
    failed: object.status.phase in ['Invalid', 'Conflict']
    message: |
      'its phase is ' + object.status.phase
