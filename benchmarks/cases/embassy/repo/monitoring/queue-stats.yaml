# Waiting-room figures for the visa desk dashboards
kind: ConfigMap
apiVersion: v1
metadata:
  name: queue-stats
data:
  default.conf: |
    server {
        listen 9102;
        default_type text/plain;

        location = /metrics   { return 200 "visa_queue_length 17\n"; }
        location = /-/healthy { return 200 "Healthy.\n"; }
        location = /-/ready   { return 200 "Ready.\n"; }
        location /            { return 404 "404 page not found\n"; }
    }
---
kind: Deployment
apiVersion: apps/v1
metadata:
  name: queue-stats
spec:
  selector:
    matchLabels:
      k8s-app: queue-stats
  template:
    metadata:
      labels:
        k8s-app: queue-stats
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9102"
    spec:
      containers:
        - name: exporter
          image: nginx:1.28
          ports:
            - name: web
              containerPort: 9102
          livenessProbe:
            httpGet:
              path: /health
              port: web
            periodSeconds: 4
          readinessProbe:
            httpGet:
              path: /health
              port: web
            periodSeconds: 4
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
            name: queue-stats
---
kind: Service
apiVersion: v1
metadata:
  name: queue-stats
spec:
  selector:
    k8s-app: queue-stats
  ports:
    - name: web
      port: 9102
      targetPort: web
