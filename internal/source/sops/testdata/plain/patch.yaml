apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  patched: russet-window-39
