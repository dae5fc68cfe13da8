# A release's state and a sync's status in format 1. Every later version must open them, so never change this file.
apiVersion: v1
kind: Secret
type: landfall.dev/release
metadata:
  name: landfall-release.shop
  labels:
    landfall.dev/record: state
    landfall.dev/record-release: shop
    landfall.dev/sync: release
    landfall.dev/sync-subject: shop
  annotations:
    landfall.dev/format: "1"
    landfall.dev/state: >-
      {"sync":{"name":"main","namespace":"ops","url":"https://git.example.com/shop.git","ref":"main","path":"deploy"},
      "environment":"staging","applied":{"digest":"sha256:1","commit":"aaa","content":"sha256:2","at":"2026-03-02T09:00:00Z"},
      "attempt":{"digest":"sha256:3","commit":"bbb","phase":"retrying","cause":"no image","since":"2026-03-02T09:00:00Z","tries":2,
      "nextTry":"2026-03-02T09:00:00Z","mayPrune":true},"failures":3,
      "suspension":{"by":"alice","reason":"incident","at":"2026-03-02T09:00:00Z"},"dropped":"ccc","noRepair":true,
      "drift":[{"object":"apps/Deployment/shop/web","fields":["spec.replicas"],"deleted":true,"by":["kubectl"],
      "at":"2026-03-02T09:00:00Z","outcome":"contested","message":"again in 1m"}],
      "arrivals":[{"commit":"aaa","at":"2026-03-02T09:00:00Z"}]}
---
apiVersion: v1
kind: Secret
type: landfall.dev/release
metadata:
  name: landfall-source.main
  labels:
    landfall.dev/sync: source
    landfall.dev/sync-subject: main
  annotations:
    landfall.dev/format: "1"
    landfall.dev/state: >-
      {"sync":{"name":"main","namespace":"ops","url":"https://git.example.com/shop.git","ref":"main","path":"deploy"},
      "environment":"staging","commit":"ccc","problem":"no answer","problemSince":"2026-03-02T09:00:00Z",
      "arrivals":[{"commit":"aaa","at":"2026-03-02T09:00:00Z"}],"obstacles":[{"namespace":"shop","release":"db","cause":"forbidden"}],
      "namespaces":["shop"],"reported":"bbb","requested":"2026-03-02T09:00:00Z"}
