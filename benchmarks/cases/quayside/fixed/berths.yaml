apiVersion: v1
kind: ConfigMap
metadata:
  name: berths-nginx
data:
  default.conf: |
    server {
        listen 8000;
        default_type application/json;

        location / {
            if ($http_authorization = "") {
                return 401 '{"error": "bearer token required"}';
            }
            return 200 '{"free_berths": [4, 11]}';
        }

        location = /-/alive {
            return 200 '{"status": "up"}';
        }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berths
spec:
  replicas: 1
  selector:
    matchLabels:
      app: berths
  template:
    metadata:
      labels:
        app: berths
    spec:
      containers:
        - name: api
          image: nginx:1.28
          ports:
            - name: http
              containerPort: 8000
          livenessProbe:
            httpGet:
              path: /-/alive
              port: http
            initialDelaySeconds: 3
            periodSeconds: 3
          readinessProbe:
            httpGet:
              path: /-/alive
              port: http
            periodSeconds: 3
          resources:
            requests:
              cpu: 5m
              memory: 12Mi
          volumeMounts:
            - name: conf
              mountPath: /etc/nginx/conf.d
      volumes:
        - name: conf
          configMap:
            name: berths-nginx
---
apiVersion: v1
kind: Service
metadata:
  name: berths
spec:
  selector:
    app: berths
  ports:
    - name: http
      port: 80
      targetPort: http
