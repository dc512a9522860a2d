apiVersion: v1
kind: Service
metadata:
  name: passes
spec:
  clusterIP: None
  selector:
    app: passes
  ports:
  - port: 6379
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: passes
spec:
  serviceName: passes
  selector:
    matchLabels:
      app: passes
  template:
    metadata:
      labels:
        app: passes
    spec:
      containers:
      - name: redis
        image: redis:7.4
        command: [redis-server, --protected-mode, "no", --appendonly, "yes", --appendfsync, always]
        readinessProbe:
          exec:
            command: [redis-cli, ping]
        resources:
          requests:
            cpu: 20m
            memory: 32Mi
        volumeMounts:
        - name: data
          mountPath: /data
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests:
          storage: 2Gi
