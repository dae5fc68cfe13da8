# Gateway API. The conditions and reasons are those of apis/v1 in github.com/kubernetes-sigs/gateway-api.
rules:
  - kind: GatewayClass.gateway.networking.k8s.io
    healthy: object.isTrue('Accepted')
    failed: object.isFalse('Accepted') && !(object.condition('Accepted').reason in ['Pending', 'Waiting'])
    message: object.condition('Accepted')

  # A listener whose certificate is missing waits, because cert-manager may be issuing it. So does what follows from that.
  - &gateway
    kind: Gateway.gateway.networking.k8s.io
    healthy: |
      (object.isTrue('Programmed') || object.condition('Programmed').status == '' && object.isTrue('Ready')) &&
      !object.isFalse('Accepted') && !object.isFalse('ResolvedRefs') &&
      object.status.?listeners.orValue([]).all(l,
        !l.isTrue('Conflicted') && ['Accepted', 'ResolvedRefs', 'Programmed'].all(t, l.condition(t).status in ['', 'True']))
    failed: |
      object.status.?listeners.orValue([]).exists(l, l.isTrue('Conflicted') ||
        l.condition('ResolvedRefs').reason != 'InvalidCertificateRef' &&
        ['Accepted', 'ResolvedRefs'].exists(t, l.isFalse(t) && l.condition(t).reason != 'Pending')) ||
      !object.status.?listeners.orValue([]).exists(l, l.condition('ResolvedRefs').reason == 'InvalidCertificateRef') && (
        object.isFalse('Accepted') && !(object.condition('Accepted').reason in ['Pending', 'NotReconciled', 'ParentNotAccepted']) ||
        object.isFalse('Programmed') && object.condition('Programmed').reason in ['Invalid', 'AddressNotUsable'])
    message: |
      [
        object.status.?listeners.orValue([]).map(l,
          ['Conflicted', 'ResolvedRefs', 'Accepted'].map(t, l.condition(t))
            .filter(c, c.status == (c.type == 'Conflicted' ? 'True' : 'False'))
            .map(c, {'type': c.type, 'status': c.status, 'reason': c.reason, 'message': 'listener ' + l.name + ': ' + c.message})),
        ['Accepted', 'ResolvedRefs', 'Programmed'].map(t, object.condition(t)).filter(c, c.status != 'True'),
        object.status.?listeners.orValue([]).filter(l, !l.isTrue('Programmed')).map(l, l.condition('Programmed')),
      ]
  - {<<: *gateway, kind: ListenerSet.gateway.networking.k8s.io}
  - {<<: *gateway, kind: XListenerSet.gateway.networking.x-k8s.io}

  # Each parent in the spec must accept the route. An entry for another parent is left over, and does not count.
  # A controller may leave the section and the port out of its entry.
  # A route gets no status until its gateway exists, which may be the job of a later deploy.
  - &route
    kind: HTTPRoute.gateway.networking.k8s.io
    healthy: |
      !object.?status.parents.hasValue() || object.spec.?parentRefs.orValue([]).all(r, object.status.parents.exists(p,
        p.parentRef.name == r.name && p.parentRef.?kind.orValue('Gateway') == r.?kind.orValue('Gateway') &&
        p.parentRef.?namespace.or(object.metadata.?namespace) == r.?namespace.or(object.metadata.?namespace) &&
        p.parentRef.?sectionName.or(r.?sectionName) == r.?sectionName && p.parentRef.?port.or(r.?port) == r.?port &&
        p.isTrue('Accepted') && !p.isTrue('PartiallyInvalid') &&
        ['ResolvedRefs', 'Programmed'].all(t, p.condition(t).status in ['', 'True'])))
    failed: |
      object.spec.parentRefs.exists(r, object.status.parents.exists(p,
        p.parentRef.name == r.name && p.parentRef.?kind.orValue('Gateway') == r.?kind.orValue('Gateway') &&
        p.parentRef.?namespace.or(object.metadata.?namespace) == r.?namespace.or(object.metadata.?namespace) &&
        p.parentRef.?sectionName.or(r.?sectionName) == r.?sectionName && p.parentRef.?port.or(r.?port) == r.?port &&
        (p.isTrue('PartiallyInvalid') ||
          ['Accepted', 'ResolvedRefs'].exists(t, p.isFalse(t) && !(p.condition(t).reason in ['Pending', 'NoReadyListeners'])))))
    message: |
      [
        object.status.parents.filter(p, object.spec.parentRefs.exists(r, r.name == p.parentRef.name)).map(p,
          ['Accepted', 'ResolvedRefs', 'PartiallyInvalid', 'Programmed'].map(t, p.condition(t))
            .filter(c, c.status == (c.type == 'PartiallyInvalid' ? 'True' : 'False'))
            .map(c, {'type': c.type, 'status': c.status, 'reason': c.reason, 'message': 'parent ' + p.parentRef.name + ': ' + c.message})),
        object.spec.parentRefs.filter(r, !object.status.parents.exists(p, p.parentRef.name == r.name))
          .map(r, 'no controller reports on its parent ' + r.name),
      ]
  - {<<: *route, kind: GRPCRoute.gateway.networking.k8s.io}
  - {<<: *route, kind: TLSRoute.gateway.networking.k8s.io}
  - {<<: *route, kind: TCPRoute.gateway.networking.k8s.io}
  - {<<: *route, kind: UDPRoute.gateway.networking.k8s.io}

  # A policy has no ancestors until a route uses its target. The spec does not name them, so one that is left over is
  # known by its generation.
  - &policy
    kind: BackendTLSPolicy.gateway.networking.k8s.io
    healthy: |
      object.?status.ancestors.orValue([]).size() == 0 ||
      object.status.ancestors.exists(a, a.isTrue('Accepted')) && object.status.ancestors.all(a,
        a.isTrue('Accepted') && !a.isFalse('ResolvedRefs') ||
        a.conditions.all(c, has(c.observedGeneration) && c.observedGeneration < object.metadata.generation))
    failed: |
      object.status.ancestors.exists(a, ['Accepted', 'ResolvedRefs'].exists(t, a.isFalse(t) && a.condition(t).reason != 'Pending'))
    message: |
      object.status.ancestors.map(a, ['Accepted', 'ResolvedRefs'].filter(t, a.isFalse(t)).map(t, a.condition(t)))
  - {<<: *policy, kind: BackendLBPolicy.gateway.networking.k8s.io}
  - {<<: *policy, kind: XBackendTrafficPolicy.gateway.networking.x-k8s.io}

  - {kind: ReferenceGrant.gateway.networking.k8s.io, healthy: true}
