# Flux. The reasons are those that source-controller, kustomize-controller, helm-controller, image-reflector-controller
# and notification-controller write, in their api and internal/controller folders at github.com/fluxcd.
rules:
  # Ready is also false while an object waits for its source or a dependency. ArtifactFailed is such a wait,
  # unless the source does not exist.
  - &flux
    kind: Kustomization.kustomize.toolkit.fluxcd.io
    healthy: object.isTrue('Ready') && !object.isTrue('Reconciling')
    failed: |
      object.isTrue('Stalled') || object.isFalse('Ready') && (
        object.condition('Ready').reason in ['ArtifactFailed', 'SourceUnavailable'] ?
          object.condition('Ready').message.matches('source.toolkit.fluxcd.io "[^"]+" not found') :
          object.condition('Ready').reason.matches('Failed|Failure|Error|Invalid|Denied|TokenNotFound'))
  - {<<: *flux, kind: GitRepository.source.toolkit.fluxcd.io}
  - {<<: *flux, kind: OCIRepository.source.toolkit.fluxcd.io}
  - {<<: *flux, kind: Bucket.source.toolkit.fluxcd.io}
  - {<<: *flux, kind: HelmChart.source.toolkit.fluxcd.io}
  - {<<: *flux, kind: ImageRepository.image.toolkit.fluxcd.io}
  - {<<: *flux, kind: ImagePolicy.image.toolkit.fluxcd.io}
  - {<<: *flux, kind: ImageUpdateAutomation.image.toolkit.fluxcd.io}
  - {<<: *flux, kind: Receiver.notification.toolkit.fluxcd.io}

  # A repository of type oci is only data, and has no conditions.
  - <<: *flux
    kind: HelmRepository.source.toolkit.fluxcd.io
    healthy: |
      object.isTrue('Ready') && !object.isTrue('Reconciling') || object.spec.type == 'oci' && object.condition('Ready').status == ''

  # So are these, from v1beta3 on.
  - &static
    <<: *flux
    kind: Alert.notification.toolkit.fluxcd.io
    healthy: object.isTrue('Ready') || !object.apiVersion.matches('/v1beta[12]$')
  - {<<: *static, kind: Provider.notification.toolkit.fluxcd.io}

  # While it has retries left, a release that has failed is Reconciling. After the last one it is Stalled.
  - <<: *flux
    kind: HelmRelease.helm.toolkit.fluxcd.io
    failed: |
      object.isTrue('Stalled') || object.isFalse('Ready') && (
        object.condition('Ready').reason in ['ValuesError', 'ChartMutateError'] ||
        !object.isTrue('Reconciling') && object.condition('Ready').reason.matches('^(Install|Upgrade|Test|Rollback|Uninstall|Init)'))
