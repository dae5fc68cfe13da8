# There are no conditions: status.state goes from Running to Error.
apiVersion: operator.landfall.test/v1
kind: App
metadata: {name: web}
spec:
  makes: nothing
  reports: state
  reject: version 99 is not supported
