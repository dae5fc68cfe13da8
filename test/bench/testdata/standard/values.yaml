apps: 1
replicas: 1
image:
  repository: lab/app
  tag: ""
config:
  version: 1
  settings: 50
token: ""
ports:
  - port: 8080
