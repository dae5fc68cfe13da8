# Crossplane. The conditions are those of apis/pkg and apis/apiextensions in github.com/crossplane/crossplane, and the
# errors those of pkg/reconciler/managed in github.com/crossplane/crossplane-runtime.
rules:
  # A package is unhealthy while its pod starts and its dependencies install. Only the message tells that from a failure.
  - &package
    kind: Provider.pkg.crossplane.io
    suspended: |
      object.metadata.annotations['crossplane.io/paused'] == 'true' ||
      object.spec.revisionActivationPolicy == 'Manual' && object.condition('Installed').reason == 'InactivePackageRevision'
    healthy: object.isTrue('Installed') && object.isTrue('Healthy')
    failed: |
      ['Installed', 'Healthy'].exists(t, object.isFalse(t) &&
        object.condition(t).message.matches('MANIFEST_UNKNOWN|NAME_UNKNOWN|UNAUTHORIZED|DENIED|incompatible Crossplane version'))
    message: |
      ['Installed', 'Healthy'].filter(t, !object.isTrue(t)).map(t, object.condition(t))
  - {<<: *package, kind: Configuration.pkg.crossplane.io}
  - {<<: *package, kind: Function.pkg.crossplane.io}

  - kind: CompositeResourceDefinition.apiextensions.crossplane.io
    suspended: object.metadata.annotations['crossplane.io/paused'] == 'true'
    healthy: object.isTrue('Established') && (!has(object.spec.claimNames) || object.isTrue('Offered'))
    message: |
      ['Established', 'Offered'].filter(t, !object.isTrue(t)).map(t, object.condition(t))

  # A managed resource has spec.forProvider. The other kinds, such as a ProviderConfig, may have no conditions at all.
  # Synced is false until the resources that it refers to exist and the cloud has caught up, which can take many minutes.
  # So it waits, unless the error is one that only a person can end.
  - &managed
    kind: "*.crossplane.io"
    suspended: |
      object.metadata.annotations['crossplane.io/paused'] == 'true' ||
      size(object.spec.managementPolicies) == 0 && object.condition('Synced').reason == 'ReconcilePaused'
    healthy: |
      (object.isTrue('Ready') || !object.?spec.forProvider.hasValue()) &&
      ['Synced', 'Ready', 'LastAsyncOperation', 'AsyncOperation', 'Healthy', 'RevisionHealthy', 'RuntimeHealthy', 'Established',
        'Succeeded'].all(t, object.condition(t).status in ['', 'True'])
    failed: |
      object.status.phase == 'Failed' || object.isFalse('Synced') && object.condition('Synced').message.matches(
        'cannot determine creation result|spec.managementPolicies|refuse to update|ProviderConfig[^ ]* "[^"]+" not found')
    message: |
      ['Synced', 'LastAsyncOperation', 'Ready', 'AsyncOperation', 'Healthy', 'RevisionHealthy', 'RuntimeHealthy', 'Established',
        'Succeeded'].filter(t, !object.isTrue(t)).map(t, object.condition(t))
  - {<<: *managed, kind: "*.upbound.io"}

  - {kind: Composition.apiextensions.crossplane.io, healthy: true}
  - {kind: EnvironmentConfig.apiextensions.crossplane.io, healthy: true}
  - {kind: DeploymentRuntimeConfig.pkg.crossplane.io, healthy: true}
  - {kind: ImageConfig.pkg.crossplane.io, healthy: true}
