# As in an HTTPRoute, the only conditions are under status.parents.
apiVersion: operator.landfall.test/v1
kind: App
metadata: {name: web}
spec:
  makes: nothing
  reports: parents
  reject: the listener takes no routes from this namespace
