apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations: {crash: {{ .Values.crash | quote }}}
    spec:
      serviceAccountName: web
      terminationGracePeriodSeconds: 0
      hostNetwork: false
      nodeSelector: {}
      tolerations: []
      containers:
      - name: app
        image: lab/app:v1
        imagePullPolicy: ""
        command: [sh, /conf/run.sh]
        env:
        - {name: MODE, value: live}
        - {name: EMPTY, value: ""}
        - name: PASSWORD
          valueFrom:
            secretKeyRef: {name: db, key: password}
        envFrom:
        - configMapRef: {name: overrides, optional: true}
        resources:
          requests: {cpu: 0.001}
          limits: {cpu: 1000m, memory: 65536Ki}
        volumeMounts:
        - {name: conf, mountPath: /conf}
      volumes:
      - name: conf
        projected:
          sources:
          - configMap: {name: conf}
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports:
  - {name: dns, port: 53, protocol: UDP}
  - {name: dns-tcp, port: 53}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
spec:
  defaultBackend:
    service: {name: web, port: {number: 53}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: web}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: web
spec:
  podSelector: {}
