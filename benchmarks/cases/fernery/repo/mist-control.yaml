apiVersion: apps/v1
kind: Deployment
metadata:
  name: mist-control
spec:
  replicas: 1
  selector:
    matchLabels:
      app: mist-control
  template:
    metadata:
      labels:
        app: mist-control
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          ports:
            - containerPort: 7400
          readinessProbe:
            tcpSocket:
              port: 7400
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
            secretName: mist-control-code
---
apiVersion: v1
kind: Service
metadata:
  name: mist-control
spec:
  selector:
    app: mist-control
  ports:
    - port: 7400
      targetPort: 7400
