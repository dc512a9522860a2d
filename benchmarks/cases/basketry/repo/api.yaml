apiVersion: v1
kind: ConfigMap
metadata:
  name: catalogue-api
data:
  default.conf: |
    server {
      listen 8080;
      default_type application/json;
      location = /api/baskets { return 200 '[{"id":7,"weave":"willow"}]'; }
      location / { return 404 '{"error":"no such route"}'; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalogue-api
  labels:
    app: catalogue-api
spec:
  replicas: 1
  selector:
    matchLabels:
      app: catalogue-api
  template:
    metadata:
      labels:
        app: catalogue-api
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
            name: catalogue-api
---
apiVersion: v1
kind: Service
metadata:
  name: catalogue-api
spec:
  selector:
    app: catalogue-api
  ports:
    - name: http
      port: 8080
      targetPort: 8080
