size: 16
policy: lru
limits:
  memory: 64Mi
exports:
  ports:
    cachePort: 6379
