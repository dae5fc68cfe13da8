watches:
  - kind: deployments.apps
  - kind: statefulsets.apps
  - kind: daemonsets.apps
