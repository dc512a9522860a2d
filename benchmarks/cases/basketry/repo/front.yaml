apiVersion: v1
kind: ConfigMap
metadata:
  name: front-caddyfile
data:
  Caddyfile: |
    {
      admin off
    }

    :8080 {
      root * /srv/app
      encode gzip
      reverse_proxy /api/* catalogue-api:8080
      try_files {path} /index.html
      file_server
    }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: front-app
data:
  index.html: |
    <!doctype html><div id="app"></div><script src="/app.js"></script>
  app.js: |
    fetch("/api/baskets").then((reply) => reply.json());
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: front
  labels:
    app: front
spec:
  replicas: 1
  selector:
    matchLabels:
      app: front
  template:
    metadata:
      labels:
        app: front
    spec:
      containers:
        - name: caddy
          image: caddy:2.6
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet:
              path: /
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
            - name: caddyfile
              mountPath: /etc/caddy
            - name: app
              mountPath: /srv/app
      volumes:
        - name: caddyfile
          configMap:
            name: front-caddyfile
        - name: app
          configMap:
            name: front-app
---
apiVersion: v1
kind: Service
metadata:
  name: front
spec:
  selector:
    app: front
  ports:
    - name: http
      port: 8080
      targetPort: 8080
