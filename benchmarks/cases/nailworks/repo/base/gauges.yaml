apiVersion: v1
kind: ConfigMap
metadata:
  name: gauge-table
data:
  gauges.csv: |
    clout,3.35
    lost-head,2.65
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gauges
spec:
  replicas: 1
  selector:
    matchLabels:
      app: gauges
  template:
    metadata:
      labels:
        app: gauges
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: gauges
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          args:
            - --listen=:8080
            - --gauges=/etc/gauges/gauges.csv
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
            - name: table
              mountPath: /etc/gauges
      volumes:
        - name: code
          configMap:
            name: gauges-release
        - name: table
          configMap:
            name: gauge-table
---
apiVersion: v1
kind: Service
metadata:
  name: gauges
spec:
  selector:
    app: gauges
  ports:
    - port: 80
      targetPort: 8080
