# A comment before the first document.
---
---
# Source: chart/templates/empty.yaml
--- # a comment
apiVersion: example.com/v1
kind: Sample
metadata:
  name: merges
  labels: &labels {app: web}
spec:
  base: &base {a: 1, b: 2, nested: {x: 1}}
  other: &other {b: 3, c: 4}
  selector: *labels
  before:
    <<: *base
    a: mine
    nested: {z: 2}
  after:
    a: mine
    <<: *base
  several:
    <<: [*base, *other, {d: 5}]
  twice:
    <<: *base
    <<: *other
  &key word: value
  aliased: {*key : *key}
...
---
null
---   
{apiVersion: v1, kind: ConfigMap, metadata: {name: flow}, data: {a: "b",},}
---
{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json"}} # a comment
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: item}}
---
apiVersion: apps/v1
kind: DeploymentList
items:
- metadata: {name: typed}
---
{apiVersion: v1, kind: List, items: []}
---
{apiVersion: v1, kind: List, items: null}
---
