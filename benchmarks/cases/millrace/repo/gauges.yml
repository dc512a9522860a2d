---
apiVersion: v1
kind: Service
metadata:
  name: gauges
spec:
  clusterIP: None
  selector: { app: gauges }
  ports:
  - { name: redis, port: 6379 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: gauges
spec:
  serviceName: gauges
  replicas: 1
  selector:
    matchLabels: { app: gauges }
  template:
    metadata:
      labels: { app: gauges }
    spec:
      containers:
      - name: redis
        image: redis:7.4
        # last hour of river levels only, so nothing is saved to disk
        args: [redis-server, --save, "", --protected-mode, "no", --maxmemory, 16mb]
        ports:
        - { name: redis, containerPort: 6379 }
        readinessProbe:
          tcpSocket: { port: redis }
          periodSeconds: 3
        resources:
          limits:
            cpu: 25m
            memory: 32Mi
          requests:
            cpu: 100m
            memory: 96Mi
