apiVersion: apps/v1
kind: Deployment
metadata:
  name: order-sync
spec:
  replicas: 1
  selector:
    matchLabels:
      app: order-sync
  template:
    metadata:
      labels:
        app: order-sync
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          env:
            - name: SOURCE_URL
              value: http://orders-db:8080
            - name: TABLES
              value: orders,order_lines
            - name: BATCH_SIZE
              value: "500"
          livenessProbe:
            tcpSocket:
              port: 8080
            initialDelaySeconds: 30
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 2
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
            limits:
              memory: 64Mi
          volumeMounts:
            - name: code
              mountPath: /app
            - name: offsets
              mountPath: /var/lib/order-sync
      volumes:
        - name: code
          secret:
            secretName: order-sync-code
        - name: offsets
          configMap:
            name: order-sync-offsets
