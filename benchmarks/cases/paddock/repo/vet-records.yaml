apiVersion: apps/v1
kind: Deployment
metadata:
  name: vet-records
spec:
  replicas: 1
  selector:
    matchLabels:
      app: vet-records
  template:
    metadata:
      labels:
        app: vet-records
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          env:
            - name: TZ
              value: Europe/Dublin
            - name: S3_ENDPOINT
              value: http://estate-store:8080
            - name: S3_BUCKET
              value: vet-records
            - name: S3_REGION
              value: us-east-1
            - name: S3_SECRET_KEY
              valueFrom:
                secretKeyRef:
                  name: store-login
                  key: secret-key
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
            limits:
              memory: 96Mi
          volumeMounts:
            - name: code
              mountPath: /app
      volumes:
        - name: code
          secret:
            secretName: vet-records-code
