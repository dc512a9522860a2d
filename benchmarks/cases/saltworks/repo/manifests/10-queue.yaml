apiVersion: v1
kind: Service
metadata:
  name: jobs-queue
spec:
  selector:
    component: queue
  ports:
    - port: 6379
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: queue
spec:
  selector:
    matchLabels:
      component: queue
  template:
    metadata:
      labels:
        component: queue
    spec:
      containers:
        - name: redis
          image: redis:7
          resources:
            requests: { cpu: 5m, memory: 16Mi }
