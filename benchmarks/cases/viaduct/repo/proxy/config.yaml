apiVersion: v1
kind: ConfigMap
metadata:
  name: edge
data:
  default.conf: |
    server {
      listen 80;
      location /api/ {
        proxy_pass http://inspections:8080/;
      }
    }
---
apiVersion: v1
kind: Service
metadata:
  name: edge
spec:
  selector:
    app: edge
  ports:
  - port: 80
