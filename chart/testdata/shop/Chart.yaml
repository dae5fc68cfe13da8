apiVersion: v2
name: shop
version: 1.2.0
appVersion: "3.1"
kubeVersion: ">=1.20.0"
keywords: [web, store]
dependencies:
  - name: cache
    version: 0.1.x
    condition: cache.enabled
    import-values:
      - ports
      - {child: limits, parent: cacheLimits}
  - name: cache
    alias: sessions
    version: 0.1.x
    condition: sessions.enabled,features.sessions
  - name: metrics
    version: 0.1.x
    tags: [monitoring]
  - name: helpers
    version: 0.1.x
