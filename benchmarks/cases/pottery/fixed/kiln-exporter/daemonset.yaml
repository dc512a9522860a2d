apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kiln-exporter
spec:
  selector:
    matchLabels:
      name: kiln-exporter
  template:
    metadata:
      labels:
        name: kiln-exporter
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9417"
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: exporter
        image: python:3.11-slim
        command: [python3, -u, /opt/exporter/exporter.py]
        args:
        - --port=9417
        - --kiln=electric-1
        - --kiln=gas-2
        ports:
        - name: metrics
          containerPort: 9417
        readinessProbe:
          httpGet: {path: /metrics, port: metrics}
          periodSeconds: 3
        resources:
          requests: {cpu: 5m, memory: 20Mi}
        volumeMounts:
        - {name: code, mountPath: /opt/exporter}
      volumes:
      - name: code
        configMap: {name: kiln-exporter}
