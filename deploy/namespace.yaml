# Whoever can run a pod or read a Secret here has all the agent's power. Keep the namespace to the agent.
apiVersion: v1
kind: Namespace
metadata:
  name: landfall
  labels:
    pod-security.kubernetes.io/enforce: restricted
