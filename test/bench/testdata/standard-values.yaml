apps: 100
replicas: 0
token: not-a-real-token
