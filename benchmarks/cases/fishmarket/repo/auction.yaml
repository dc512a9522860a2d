apiVersion: apps/v1
kind: Deployment
metadata:
  name: auction
spec:
  replicas: 1
  selector:
    matchLabels:
      app: auction
  template:
    metadata:
      labels:
        app: auction
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: auction
          image: python:3.11-slim
          command: [python, -u, /app/auction.py]
          env:
            - name: BROKER_URL
              value: redis://broker:6379/0
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: code
              mountPath: /app
      volumes:
        - name: code
          configMap:
            name: market-release
