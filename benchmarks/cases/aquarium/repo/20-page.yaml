apiVersion: v1
kind: ConfigMap
metadata:
  name: status-page
data:
  site.conf: |
    server {
      listen 80;
      root /usr/share/nginx/html;
      location /api/ { proxy_pass http://tanks:3000; }
    }
---
apiVersion: v1
kind: Service
metadata:
  name: status-page
spec:
  selector: {app: status-page}
  ports:
    - {name: http, port: 80}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: status-page
spec:
  selector:
    matchLabels: {app: status-page}
  template:
    metadata:
      labels: {app: status-page}
    spec:
      containers:
        - name: nginx
          image: nginx:1.27
          resources:
            requests: {cpu: 5m, memory: 12Mi}
          volumeMounts:
            - {name: conf, mountPath: /etc/nginx/conf.d}
      volumes:
        - name: conf
          configMap: {name: status-page}
