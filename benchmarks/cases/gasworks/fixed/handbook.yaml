apiVersion: v1
kind: ConfigMap
metadata:
  name: handbook-nginx
data:
  nginx.conf: |
    pid /tmp/nginx.pid;
    error_log stderr warn;
    events {}
    http {
      access_log /dev/stdout;
      client_body_temp_path /tmp/body;
      proxy_temp_path /tmp/proxy;
      fastcgi_temp_path /tmp/fastcgi;
      uwsgi_temp_path /tmp/uwsgi;
      scgi_temp_path /tmp/scgi;
      server {
        listen 8080;
        absolute_redirect off;
        root /srv/handbook;
        index index.html;
      }
    }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: handbook-pages
data:
  home: <a href="/safety">Safety</a>
  safety: <h1>Purging a main</h1>
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: handbook
spec:
  replicas: 1
  selector:
    matchLabels:
      app: handbook
  template:
    metadata:
      labels:
        app: handbook
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 101
      terminationGracePeriodSeconds: 2
      containers:
        - name: handbook
          image: nginx:1.27
          command: [nginx, -c, /etc/handbook/nginx.conf, -g, daemon off;]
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
            - name: conf
              mountPath: /etc/handbook
            - name: pages
              mountPath: /srv/handbook
      volumes:
        - name: conf
          configMap:
            name: handbook-nginx
        - name: pages
          configMap:
            name: handbook-pages
            items:
              - key: home
                path: index.html
              - key: safety
                path: safety/index.html
---
apiVersion: v1
kind: Service
metadata:
  name: handbook
spec:
  selector:
    app: handbook
  ports:
    - port: 80
      targetPort: 8080
