apiVersion: apps/v1
kind: Deployment
metadata:
  name: hire-desk
spec:
  replicas: 1
  selector:
    matchLabels:
      app: hire-desk
  template:
    metadata:
      labels:
        app: hire-desk
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: hire-desk
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          env:
            - name: OTEL_SERVICE_NAME
              value: hire-desk
            - name: OTEL_TRACES_EXPORTER
              value: otlp
            - name: OTEL_EXPORTER_OTLP_PROTOCOL
              value: http/protobuf
            - name: OTEL_EXPORTER_OTLP_ENDPOINT
              value: http://collector:4318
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
            name: boathouse-release
---
apiVersion: v1
kind: Service
metadata:
  name: hire-desk
spec:
  selector:
    app: hire-desk
  ports:
    - port: 80
      targetPort: 8080
