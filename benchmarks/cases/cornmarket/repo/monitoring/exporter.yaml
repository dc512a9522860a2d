apiVersion: apps/v1
kind: Deployment
metadata:
  name: postgres-exporter
  labels:
    app: postgres-exporter
spec:
  replicas: 1
  selector:
    matchLabels:
      app: postgres-exporter
  template:
    metadata:
      labels:
        app: postgres-exporter
    spec:
      containers:
        - name: postgres-exporter
          image: prometheuscommunity/postgres-exporter:v0.11.1
          args:
            - --disable-settings-metrics
          env:
            - name: DATA_SOURCE_URI
              value: pooler:6432/trades?sslmode=disable
            - name: DATA_SOURCE_USER
              value: trades
            - name: DATA_SOURCE_PASS
              valueFrom:
                secretKeyRef:
                  name: trades-db-login
                  key: password
          ports:
            - containerPort: 9187
          readinessProbe:
            httpGet:
              path: /
              port: 9187
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 128Mi
---
apiVersion: v1
kind: Service
metadata:
  name: postgres-exporter
spec:
  selector:
    app: postgres-exporter
  ports:
    - name: metrics
      port: 9187
      targetPort: 9187
