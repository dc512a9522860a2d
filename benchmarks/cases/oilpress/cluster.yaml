apiVersion: v1
kind: ConfigMap
metadata:
  name: press-gateway
data:
  default.conf: |
    server {
      listen 8080;
      location = /metrics { default_type text/plain; return 200 "press_pressure_bar 212\n"; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: press-gateway
  labels:
    app: press-gateway
spec:
  replicas: 1
  selector:
    matchLabels:
      app: press-gateway
  template:
    metadata:
      labels:
        app: press-gateway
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
            name: press-gateway
---
apiVersion: v1
kind: Service
metadata:
  name: press-gateway
spec:
  selector:
    app: press-gateway
  ports:
    - name: http
      port: 8080
      targetPort: 8080
