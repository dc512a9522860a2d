apiVersion: v1
kind: ConfigMap
metadata:
  name: sites-conf
data:
  default.conf: |
    server_names_hash_bucket_size 128;

    server {
      listen 8080 default_server;
      server_name falconry.example.org;
      location / { return 200 "Meet the birds\n"; }
    }

    server {
      listen 8080;
      server_name bookings.flying-displays.visitor-centre.falconry.example.org;
      location / { return 200 "Book a display\n"; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sites
spec:
  replicas: 1
  selector:
    matchLabels:
      app: sites
  template:
    metadata:
      labels:
        app: sites
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: nginx
          image: nginx:1.27
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 2
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
            limits:
              memory: 96Mi
          volumeMounts:
            - name: conf
              mountPath: /etc/nginx/conf.d
      volumes:
        - name: conf
          configMap:
            name: sites-conf
---
apiVersion: v1
kind: Service
metadata:
  name: sites
spec:
  selector:
    app: sites
  ports:
    - port: 80
      targetPort: 8080
