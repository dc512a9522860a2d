apiVersion: v1
kind: ConfigMap
metadata:
  name: media-store
data:
  default.conf: |
    log_format sites '$remote_addr $host "$request" $status';
    server {
      listen 8080 default_server;
      access_log /dev/stdout sites;
      return 404;
    }
    server {
      listen 8080;
      server_name media-store media.corp.example;
      access_log /dev/stdout sites;
      location /media/ { default_type image/svg+xml; return 200 "<svg/>\n"; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: media-store
  labels:
    app: media-store
spec:
  replicas: 1
  selector:
    matchLabels:
      app: media-store
  template:
    metadata:
      labels:
        app: media-store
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
            name: media-store
---
apiVersion: v1
kind: Service
metadata:
  name: media-store
spec:
  selector:
    app: media-store
  ports:
    - name: http
      port: 8080
      targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: uptime
  labels:
    app: uptime
spec:
  replicas: 1
  selector:
    matchLabels:
      app: uptime
  template:
    metadata:
      labels:
        app: uptime
    spec:
      containers:
        - name: uptime
          image: busybox:1.36
          command:
            - sh
            - -c
          args:
            - |
              while true; do
                for page in / /media/crest.svg; do
                  echo "$page: $(timeout 3 wget -qO /dev/null --header 'Host: www.engravers.example' http://gateway:8000$page 2>&1 && echo ok)"
                done
                sleep 5
              done
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 64Mi
