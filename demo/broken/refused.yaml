# In place of shop/web.yaml: a fault that shows on simulated nodes too, where no container runs.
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
      serviceAccountName: shop-web
      containers:
      - name: app
        image: lab/app:v2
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
