apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: lab/app:v1
        ports:
        - containerPort: 8080
        command:
        - sh
        - -c
        - |
          echo "shop starting"
          if [ -z "$DATABASE_URL" ]; then echo "FATAL: DATABASE_URL is not set" >&2; exit 3; fi
          exec httpd -f -p 8080 -h /pages
        env:
        - name: DATABASE_URL
          valueFrom:
            secretKeyRef: {name: db, key: url}
        readinessProbe:
          httpGet: {path: /, port: 8080}
          periodSeconds: 1
        volumeMounts:
        - {name: pages, mountPath: /pages}
      volumes:
      - name: pages
        configMap: {name: pages}
