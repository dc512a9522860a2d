apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 1
  selector:
    matchLabels:
      app: worker
  template:
    metadata:
      labels:
        app: worker
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: worker
          image: python:3.11-slim
          command: [python, -u, /app/celery.py]
          args:
            - --app=market
            - worker
            - --loglevel=INFO
            - --concurrency=2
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
