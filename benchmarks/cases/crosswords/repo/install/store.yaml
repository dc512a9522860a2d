apiVersion: v1
kind: Service
metadata: {name: grids}
spec:
  selector: {app: grids}
  ports: [{port: 6379}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: grids}
spec:
  selector:
    matchLabels: {app: grids}
  template:
    metadata:
      labels: {app: grids}
    spec:
      containers:
      - name: redis
        image: redis:7.4
        resources:
          requests: {cpu: 5m, memory: 16Mi}
