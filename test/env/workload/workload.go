// Package workload makes the standard release of the benchmarks.
package workload

import (
	"bytes"
	"fmt"
)

// ObjectsPerApp is a ServiceAccount, a 2 KiB ConfigMap, a Secret, a headless Service and a Deployment.
const ObjectsPerApp = 5

// Manifests returns the release as YAML. Each version differs from the others in one ConfigMap of ten.
func Manifests(apps, version, replicas int) []byte {
	var out bytes.Buffer
	for app := range apps {
		var settings bytes.Buffer
		for setting := range 50 {
			fmt.Fprintf(&settings, "    setting_%d = value-%d-%[1]d-0123456789abcdef\n", setting, app)
		}
		own := 1
		if app%10 == 0 {
			own = version
		}
		fmt.Fprintf(&out, template, app, own, settings.String(), replicas)
	}
	return out.Bytes()
}

const template = `---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: app-%[1]d
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: app-%[1]d
data:
  version: "%[2]d"
  app.conf: |
%[3]s---
apiVersion: v1
kind: Secret
metadata:
  name: app-%[1]d
data:
  token: bm90LWEtcmVhbC10b2tlbg==
---
apiVersion: v1
kind: Service
metadata:
  name: app-%[1]d
spec:
  clusterIP: None
  selector:
    app: app-%[1]d
  ports:
  - port: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-%[1]d
spec:
  replicas: %[4]d
  selector:
    matchLabels:
      app: app-%[1]d
  template:
    metadata:
      labels:
        app: app-%[1]d
    spec:
      serviceAccountName: app-%[1]d
      containers:
      - name: app
        image: lab/app:v1
        envFrom:
        - secretRef:
            name: app-%[1]d
        volumeMounts:
        - name: conf
          mountPath: /etc/app
      volumes:
      - name: conf
        configMap:
          name: app-%[1]d
`
