apiVersion: apps/v1
kind: Deployment
metadata:
  name: repairs
spec:
  replicas: 1
  selector:
    matchLabels:
      app: repairs
  template:
    metadata:
      labels:
        app: repairs
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          envFrom:
            - configMapRef:
                name: shop-settings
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
              memory: 96Mi
          volumeMounts:
            - name: code
              mountPath: /app
      volumes:
        - name: code
          secret:
            secretName: repairs-code
---
apiVersion: v1
kind: Service
metadata:
  name: repairs
spec:
  selector:
    app: repairs
  ports:
    - port: 8080
      targetPort: 8080
