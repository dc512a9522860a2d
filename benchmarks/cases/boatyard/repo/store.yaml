---
apiVersion: v1
kind: Service
metadata:
  name: berth-store
spec:
  selector:
    app.kubernetes.io/name: berth-store
  ports:
    - name: redis
      port: 6379
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-store
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-store
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth-store
    spec:
      containers:
        - name: redis
          image: redis:7-alpine
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
