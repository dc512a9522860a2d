apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
spec:
  replicas: 1
  selector:
    matchLabels:
      app: orders
  template:
    metadata:
      labels:
        app: orders
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: orders
          image: python:3.11-slim
          command: [python, -u, /app/orders.py]
          env:
            - name: PGHOST
              value: orders-db
            - name: PGPORT
              value: "5432"
            - name: PGDATABASE
              value: orders
            - name: PGUSER
              value: orders
            - name: POOL_SIZE
              value: "5"
            - name: STATEMENT_TIMEOUT
              value: 5s
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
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
            name: orders-release
---
apiVersion: v1
kind: Service
metadata:
  name: orders
spec:
  selector:
    app: orders
  ports:
    - port: 80
      targetPort: 8080
