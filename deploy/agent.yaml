apiVersion: apps/v1
kind: Deployment
metadata:
  name: landfall
spec:
  replicas: 1
  # One process at a time can open the state.
  strategy: {type: Recreate}
  template:
    spec:
      serviceAccountName: landfall
      enableServiceLinks: false
      # Running jobs and syncs get 20 s (--grace), and then the feed stores its state.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: landfall
          args: [agent, "--listen=:8443", "--metrics=:9090", --state=/state]
          env:
            - {name: GOMEMLIMIT, value: 800MiB}
          ports:
            - {name: https, containerPort: 8443}
            - {name: metrics, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 20
            timeoutSeconds: 10
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            # 1Gi is for the agent, and 512Mi for each of the two charts that it may render at once.
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /state}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: landfall-state}
        # Syncs keep their sources here. It has no sizeLimit, which would evict the agent, since each source has a limit of its own.
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: landfall-state
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: landfall
spec:
  ports:
    - {name: https, port: 443, targetPort: https}
