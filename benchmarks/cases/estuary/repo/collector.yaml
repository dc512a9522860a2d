apiVersion: v1
kind: Service
metadata:
  name: collector
spec:
  selector:
    component: collector
  ports:
  - name: statsd
    port: 8125
    targetPort: 8125
  - name: metrics
    port: 9273
    targetPort: 9273
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: collector
spec:
  selector:
    matchLabels:
      component: collector
  template:
    metadata:
      labels:
        component: collector
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: collector
        image: python:3.12-slim
        command: [python3, -u, /app/collector.py]
        ports:
        - name: statsd
          containerPort: 8125
        - name: metrics
          containerPort: 9273
        readinessProbe:
          httpGet:
            port: metrics
            path: /metrics
          periodSeconds: 4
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
