# cert-manager. The conditions are those of pkg/apis/certmanager/v1 in github.com/cert-manager/cert-manager, as
# pkg/controller/certificates and pkg/issuer write them.
rules:
  # Ready is false for as long as issuing takes. Issuing turns false when a request fails, and the next is an hour away.
  # A certificate that is still valid is healthy, even if its renewal has failed.
  - kind: Certificate.cert-manager.io
    healthy: object.isTrue('Ready')
    failed: |
      !object.isTrue('Ready') && object.isFalse('Issuing') && object.condition('Issuing').reason != 'Issued'
    message: |
      object.isFalse('Issuing') && object.condition('Issuing').reason != 'Issued' ? object.condition('Issuing') : object.condition('Ready')

  - kind: CertificateRequest.cert-manager.io
    healthy: object.isTrue('Ready')
    failed: object.isTrue('Denied') || object.isTrue('InvalidRequest') || object.condition('Ready').reason in ['Failed', 'Denied']
    message: |
      [['Denied', 'InvalidRequest'].filter(t, object.isTrue(t)).map(t, object.condition(t)), object.condition('Ready')]

  # An issuer has no Ready condition until its setup has ended, one way or the other.
  - &issuer
    kind: Issuer.cert-manager.io
    healthy: object.isTrue('Ready')
    failed: object.isFalse('Ready')
  - {<<: *issuer, kind: ClusterIssuer.cert-manager.io}
