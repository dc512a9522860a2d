apiVersion: apps/v1
kind: Deployment
metadata:
  name: tickets
spec:
  selector:
    matchLabels:
      app: tickets
  template:
    metadata:
      labels:
        app: tickets
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: web
        image: alpine:3.19
        command: [sh, /release/start.sh]
        env:
        - name: ANALYTICS_DB_HOST
          value: analytics-db
        - name: ANALYTICS_DB_HTTP_PORT
          value: "8123"
        ports:
        - containerPort: 3000
        startupProbe:
          tcpSocket:
            port: 3000
          periodSeconds: 5
          failureThreshold: 120
        resources:
          requests:
            cpu: 5m
            memory: 8Mi
        volumeMounts:
        - name: release
          mountPath: /release
      volumes:
      - name: release
        configMap:
          name: tickets-4.2.0
---
apiVersion: v1
kind: Service
metadata:
  name: tickets
spec:
  selector:
    app: tickets
  ports:
  - port: 3000
