apiVersion: apps/v1
kind: Deployment
metadata:
  name: bookings
spec:
  replicas: 1
  selector:
    matchLabels:
      app: bookings
  template:
    metadata:
      labels:
        app: bookings
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: bookings
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          envFrom:
            - configMapRef:
                name: bookings-env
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
            name: bookings-release
---
apiVersion: v1
kind: Service
metadata:
  name: bookings
spec:
  selector:
    app: bookings
  ports:
    - port: 80
      targetPort: 8080
