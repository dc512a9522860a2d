apiVersion: apps/v1
kind: Deployment
metadata:
  name: gauge
spec:
  selector:
    matchLabels:
      component: gauge
  template:
    metadata:
      labels:
        component: gauge
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: gauge
        image: python:3.12-slim
        command: [python3, -u, /app/gauge.py]
        env:
        - name: STATSD_HOST
          value: collector
        - name: STATSD_PORT
          value: "8125"
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
        volumeMounts:
        - name: app
          mountPath: /app
      volumes:
      - name: app
        configMap:
          name: tide-scripts
