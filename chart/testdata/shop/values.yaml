replicas: 1
image:
  repository: lab/app
  tag: v1
greeting: "Hello from {{ .Release.Name }}"
labels:
  team: shop
  tier: web
hosts:
  - name: shop.example
global:
  region: north
tags:
  monitoring: false
cache:
  enabled: true
  size: 64
extra: {}
