apiVersion: apps/v1
kind: Deployment
metadata:
  name: objects
spec:
  replicas: 1
  selector:
    matchLabels:
      app: objects
  template:
    metadata:
      labels:
        app: objects
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: objects
          image: python:3.11-slim
          command: [python, -u, /app/store.py]
          env:
            - name: DEFAULT_BUCKETS
              value: patterns
          ports:
            - containerPort: 9000
          readinessProbe:
            tcpSocket:
              port: 9000
            periodSeconds: 3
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
            name: archiver-release
---
apiVersion: v1
kind: Service
metadata:
  name: objects
spec:
  selector:
    app: objects
  ports:
    - port: 9000
      targetPort: 9000
