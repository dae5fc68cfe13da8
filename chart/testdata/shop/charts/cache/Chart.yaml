apiVersion: v2
name: cache
version: 0.1.0
