apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels:
      app: almanac
      role: web
  template:
    metadata:
      labels:
        app: almanac
        role: web
    spec:
      containers:
      - name: web
        image: nginx:1.26
        ports:
        - containerPort: 80
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app: almanac
    role: web
  ports:
  - port: 80
