apiVersion: apps/v1
kind: Deployment
metadata:
  name: readings
spec:
  replicas: 1
  selector:
    matchLabels:
      app: readings
  template:
    metadata:
      labels:
        app: readings
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          env:
            - name: DEVICE_TOKEN
              valueFrom:
                secretKeyRef:
                  name: device-token
                  key: token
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
            secretName: readings-code
---
apiVersion: v1
kind: Service
metadata:
  name: readings
spec:
  selector:
    app: readings
  ports:
    - port: 8080
      targetPort: 8080
