apiVersion: v1
kind: ConfigMap
metadata:
  name: metrics-config
data:
  prometheus.yml: |
    global:
      scrape_interval: 5s
      scrape_timeout: 4s
    scrape_configs:
      - job_name: moulds
        static_configs:
          - targets: ["moulds:9100"]
      - job_name: furnace
        scrape_timeout: 10s
        static_configs:
          - targets: ["furnace-exporter:9100"]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: metrics
spec:
  replicas: 1
  selector:
    matchLabels:
      app: metrics
  template:
    metadata:
      labels:
        app: metrics
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: metrics
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          args:
            - --config.file=/etc/prometheus/prometheus.yml
          ports:
            - containerPort: 9090
          readinessProbe:
            tcpSocket:
              port: 9090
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
            - name: config
              mountPath: /etc/prometheus
      volumes:
        - name: code
          configMap:
            name: metrics-release
        - name: config
          configMap:
            name: metrics-config
---
apiVersion: v1
kind: Service
metadata:
  name: metrics
spec:
  selector:
    app: metrics
  ports:
    - port: 9090
      targetPort: 9090
