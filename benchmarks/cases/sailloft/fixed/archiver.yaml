apiVersion: v1
kind: ConfigMap
metadata:
  name: archiver-config
data:
  archiver.ini: |
    [storage]
    backend = s3

    [s3]
    endpoint = http://objects:9000
    region = eu-west-1
    bucket = patterns
    force_path_style = true
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: archiver
spec:
  replicas: 1
  selector:
    matchLabels:
      app: archiver
  template:
    metadata:
      labels:
        app: archiver
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: archiver
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          args:
            - /etc/archiver/archiver.ini
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: code
              mountPath: /app
            - name: config
              mountPath: /etc/archiver
      volumes:
        - name: code
          configMap:
            name: archiver-release
        - name: config
          configMap:
            name: archiver-config
