apiVersion: operator.landfall.test/v1
kind: App
metadata: {name: web}
spec:
  makes: nothing
  reports: alwaysReady
