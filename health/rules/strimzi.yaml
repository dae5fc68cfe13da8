# Strimzi. The conditions are those that StatusUtils builds, in github.com/strimzi/strimzi-kafka-operator: the reason of
# NotReady is the class of the exception that ended the reconciliation.
rules:
  # The operator tries again every two minutes. So a timeout or a lost connection waits, and only a refused spec fails.
  # It also calls a spec invalid while a Secret or a node pool that it names has yet to be made, so that waits too.
  - &strimzi
    kind: Kafka.kafka.strimzi.io
    suspended: object.metadata.annotations['strimzi.io/pause-reconciliation'] == 'true'
    healthy: object.isTrue('Ready') && !object.isTrue('NotReady')
    failed: |
      (object.isTrue('NotReady') ? [object.condition('NotReady')] : object.isFalse('Ready') ? [object.condition('Ready')] : []).exists(c,
        c.reason.startsWith('Invalid') &&
          !c.message.matches('(?i)(Secret|ConfigMap|NodePool).*(not found|(does not|don.t) exist)|No KafkaNodePools|process Secrets') ||
        c.reason.matches('^(Unsupported|NotSupported|NoImage|ResourceConflict|KafkaUpgrade|PartitionDecrease|ReplicationFactorChange)') ||
        c.message.matches('Invalid(Configuration|ReplicationFactor|Partitions|Topic)Exception|PolicyViolationException'))
    message: |
      ['NotReady', 'Ready'].filter(t, object.condition(t).status == (t == 'Ready' ? 'False' : 'True')).map(t, object.condition(t))
  - {<<: *strimzi, kind: KafkaConnect.kafka.strimzi.io}
  - {<<: *strimzi, kind: KafkaMirrorMaker2.kafka.strimzi.io}
  - {<<: *strimzi, kind: KafkaBridge.kafka.strimzi.io}
  - {<<: *strimzi, kind: KafkaTopic.kafka.strimzi.io}
  - {<<: *strimzi, kind: KafkaUser.kafka.strimzi.io}

  # Kafka Connect leaves a failed connector or task as it is, unless the operator is told to restart it.
  - <<: *strimzi
    kind: KafkaConnector.kafka.strimzi.io
    healthy: |
      object.isTrue('Ready') && object.status.?connectorStatus.connector.state.orValue('') != 'FAILED' &&
      !object.status.?connectorStatus.tasks.orValue([]).exists(t, t.state == 'FAILED')
    failed: |
      object.condition('NotReady').reason.startsWith('Invalid') || object.condition('NotReady').message.contains('400 (Bad Request)') ||
      !(has(object.spec.autoRestart) && object.spec.autoRestart.?enabled.orValue(true)) &&
      (object.status.connectorStatus.connector.state == 'FAILED' || object.status.connectorStatus.tasks.exists(t, t.state == 'FAILED'))
    message: |
      [
        object.condition('NotReady'),
        object.status.?connectorStatus.tasks.orValue([]).filter(t, t.state == 'FAILED')
          .map(t, 'task ' + string(t.id) + ' has failed: ' + t.?trace.orValue('').split('\n')[0]),
      ]

  # A proposal waits for someone to approve it. A template is never reconciled.
  - <<: *strimzi
    kind: KafkaRebalance.kafka.strimzi.io
    suspended: |
      object.metadata.annotations['strimzi.io/pause-reconciliation'] == 'true' || object.isTrue('Stopped') ||
      object.isTrue('ProposalReady') && object.metadata.?annotations['strimzi.io/rebalance-auto-approval'].orValue('') != 'true'
    healthy: object.isTrue('Ready') || object.metadata.annotations['strimzi.io/rebalance-template'] == 'true'
