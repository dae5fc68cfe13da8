apiVersion: v2
name: canary
version: 1.0.0
