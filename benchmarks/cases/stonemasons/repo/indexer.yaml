apiVersion: v1
kind: ConfigMap
metadata:
  name: indexer-env
data:
  SEARCH_URL: http://search:9200
  INDEX: inscriptions
  BULK_SIZE: "20"
  FLUSH_SECONDS: "5"
  WORKERS: "1"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
spec:
  replicas: 1
  selector:
    matchLabels:
      app: indexer
  template:
    metadata:
      labels:
        app: indexer
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: indexer
          image: python:3.11-slim
          command: [python, -u, /app/indexer.py]
          envFrom:
            - configMapRef:
                name: indexer-env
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
            name: search-release
