apiVersion: v1
kind: ConfigMap
metadata:
  name: tanks-env
data:
  APP_ENV: production
  HOST: 0.0.0.0
  PORT: "3000"
  TZ: Europe/Lisbon
---
apiVersion: v1
kind: Service
metadata:
  name: tanks
spec:
  selector: {app: tanks}
  ports:
    - {name: http, port: 3000, targetPort: 3000}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tanks
spec:
  selector:
    matchLabels: {app: tanks}
  template:
    metadata:
      labels: {app: tanks}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: api
          image: alpine:3.20
          envFrom:
            - configMapRef: {name: tanks-env}
          command: [sh, -c]
          args:
            - |
              mkdir -p /tmp/app/api && cd /tmp/app
              echo ok > health
              echo '[{"tank":"reef","celsius":25.4}]' > api/tanks
              echo "{\"level\":30,\"time\":$(date +%s)000,\"pid\":1,\"msg\":\"Server listening at http://$HOST:$PORT\"}"
              exec httpd -f -p "$HOST:$PORT"
          ports:
            - containerPort: 3000
          readinessProbe:
            exec:
              command: [wget, -qO-, "http://127.0.0.1:3000/health"]
            periodSeconds: 4
            timeoutSeconds: 3
          resources:
            requests: {cpu: 5m, memory: 8Mi}
