apiVersion: v1
kind: Service
metadata:
  name: registry-store-headless
spec:
  clusterIP: None
  selector:
    app: registry-store
  ports:
  - name: redis
    port: 6379
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: registry-store
spec:
  serviceName: registry-store-headless
  selector:
    matchLabels:
      app: registry-store
  template:
    metadata:
      labels:
        app: registry-store
    spec:
      containers:
      - name: redis
        image: redis:7.0
        resources:
          requests: {cpu: 5m, memory: 16Mi}
