# Knative. The conditions are those of the lifecycle files under pkg/apis/serving/v1 in github.com/knative/serving.
rules:
  # Ready is Unknown while a revision starts, and false once it has failed. A pod with no room also makes it false,
  # and that passes when a node is added.
  - &serving
    kind: Service.serving.knative.dev
    healthy: object.isTrue('Ready')
    failed: |
      object.isFalse('Ready') && !object.status.conditions.exists(c,
        c.?reason.orValue('') == 'Unschedulable' || c.?message.orValue('').contains('nodes are available'))
    message: |
      [object.isFalse('ConfigurationsReady') ? [object.condition('ConfigurationsReady')] : [], object.condition('Ready')]
  - {<<: *serving, kind: Configuration.serving.knative.dev}
  - {<<: *serving, kind: Revision.serving.knative.dev}
  - {<<: *serving, kind: Route.serving.knative.dev}
  - {<<: *serving, kind: DomainMapping.serving.knative.dev}

  # Eventing and the operator also set Ready to false while they wait for a sink or a Deployment.
  - &eventing
    kind: Trigger.eventing.knative.dev
    healthy: object.isTrue('Ready')
    failed: object.isFalse('Ready') && object.condition('Ready').reason == 'BrokerDoesNotExist'
  - {<<: *eventing, kind: Broker.eventing.knative.dev}
  - {<<: *eventing, kind: "*.messaging.knative.dev"}
  - {<<: *eventing, kind: "*.sources.knative.dev"}
  - {<<: *eventing, kind: "*.flows.knative.dev"}

  - kind: "*.operator.knative.dev"
    healthy: object.isTrue('Ready')
    failed: object.isFalse('VersionMigrationEligible')
