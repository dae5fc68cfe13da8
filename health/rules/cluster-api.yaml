# Cluster API. The fields are those of api/core and api/controlplane/kubeadm in github.com/kubernetes-sigs/cluster-api.
# v1beta1 has Ready, and the newer conditions under status.v1beta2. v1beta2 has Available, and the older under status.deprecated.
rules:
  # A condition of severity Error is no failure by itself: etcd's members and the control plane's pods have it during an upgrade.
  - &cluster
    kind: Cluster.cluster.x-k8s.io
    suspended: |
      object.spec.paused || 'cluster.x-k8s.io/paused' in object.metadata.annotations ||
      object.isTrue('Paused') || object.status.v1beta2.isTrue('Paused')
    healthy: |
      (object.isTrue('Ready') || object.isTrue('Available')) && !(object.status.?phase.orValue('') in ['Pending', 'Provisioning']) &&
      (!object.isFalse('TopologyReconciled') || object.condition('TopologyReconciled').reason.endsWith('Deferred')) &&
      !['RollingOut', 'ScalingUp', 'ScalingDown', 'Remediating'].exists(t, object.isTrue(t) || object.status.?v1beta2.isTrue(t))
    failed: |
      object.status.phase == 'Failed' ||
      [object.status, object.status.?deprecated.v1beta1.orValue({})].exists(s, has(s.failureReason) || has(s.failureMessage) ||
        s.conditions.exists(c, c.severity == 'Error' && c.reason.matches('CloningFailed|CertificatesCorrupted|IncorrectExternalRef'))) ||
      object.isFalse('TopologyReconciled') && object.condition('TopologyReconciled').reason.endsWith('ReconcileFailed')
    message: |
      [
        [object.status, object.status.?deprecated.v1beta1.orValue({})].map(s, [
          {'reason': s.?failureReason.orValue(''), 'message': s.?failureMessage.orValue('')},
          s.?conditions.orValue([]).filter(c, c.?severity.orValue('') == 'Error'),
        ]),
        ['TopologyReconciled', 'Ready', 'Available'].filter(t, !object.isTrue(t)).map(t, object.condition(t)),
        ['RollingOut', 'ScalingUp', 'ScalingDown', 'Remediating'].filter(t, object.isTrue(t)).map(t, object.condition(t)),
        object.status.?phase,
      ]

  - <<: *cluster
    kind: Machine.cluster.x-k8s.io
    healthy: object.status.phase == 'Running' && (object.isTrue('Ready') || object.isTrue('Available'))

  # Scaling, without Up or Down, is the work of an outside autoscaler.
  - <<: *cluster
    kind: MachinePool.cluster.x-k8s.io
    healthy: |
      object.status.phase in ['Running', 'Scaling'] && ['Ready', 'Available'].all(t, object.condition(t).status in ['', 'True'])

  # Available stays true while the machines are replaced, so the counters must agree too.
  - &machines
    <<: *cluster
    kind: MachineDeployment.cluster.x-k8s.io
    healthy: |
      ['Ready', 'Available'].all(t, object.condition(t).status in ['', 'True']) &&
      [object.status.?replicas, object.status.?readyReplicas].all(n, n.orValue(0) == object.spec.?replicas.orValue(1)) &&
      (object.kind == 'MachineSet' || object.spec.?rollout.strategy.or(object.spec.?strategy).type.orValue('') == 'OnDelete' ||
        object.status.?upToDateReplicas.or(object.status.?updatedReplicas).orValue(0) == object.spec.?replicas.orValue(1))
  - {<<: *machines, kind: MachineSet.cluster.x-k8s.io}

  # Its nodes are not ready until someone installs a network plugin, so readyReplicas does not count.
  - <<: *cluster
    kind: KubeadmControlPlane.controlplane.cluster.x-k8s.io
    healthy: |
      (object.isTrue('Ready') || object.condition('Ready').status == '' && object.isTrue('Available')) &&
      [object.status.?replicas, object.status.?upToDateReplicas.or(object.status.?updatedReplicas)]
        .all(n, n.orValue(0) == object.spec.?replicas.orValue(1))
