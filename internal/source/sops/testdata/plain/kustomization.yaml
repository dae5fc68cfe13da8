resources: [a.yaml]
secretGenerator:
  - name: db
    literals: [password=of-a-literal]
