apiVersion: v1
kind: ConfigMap
metadata:
  name: gateway-site
data:
  default.conf: |
    server {
      listen 8080;
      client_max_body_size 10m;
      location / {
        proxy_pass http://drawings;
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 1
  selector:
    matchLabels:
      app: gateway
  template:
    metadata:
      labels:
        app: gateway
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: gateway
          image: nginx:1.27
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
            - name: site
              mountPath: /etc/nginx/conf.d
      volumes:
        - name: site
          configMap:
            name: gateway-site
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector:
    app: gateway
  ports:
    - port: 80
      targetPort: 8080
