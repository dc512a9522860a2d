apiVersion: v1
kind: ConfigMap
metadata:
  name: tank-sensors
data:
  default.conf: |
    server {
      listen 8080;
      location = /metrics { default_type text/plain; return 200 "tank_temperature_celsius 19.5\n"; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tank-sensors
  labels:
    app: tank-sensors
spec:
  replicas: 1
  selector:
    matchLabels:
      app: tank-sensors
  template:
    metadata:
      labels:
        app: tank-sensors
    spec:
      containers:
        - name: nginx
          image: nginx:1.27
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: conf
              mountPath: /etc/nginx/conf.d
      volumes:
        - name: conf
          configMap:
            name: tank-sensors
---
apiVersion: v1
kind: Service
metadata:
  name: tank-sensors
spec:
  selector:
    app: tank-sensors
  ports:
    - name: http
      port: 8080
      targetPort: 8080
