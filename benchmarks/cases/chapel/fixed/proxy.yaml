apiVersion: v1
kind: ConfigMap
metadata:
  name: proxy
data:
  haproxy.cfg: |
    global
      log stdout format raw local0
      maxconn 500

    defaults
      mode http
      log global
      option httplog
      option dontlognull
      timeout connect 5000
      timeout client 60s
      timeout server 60s

    frontend web
      bind :8080
      monitor-uri /healthz
      default_backend search

    backend search
      server app search:8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: proxy
  labels:
    app: proxy
spec:
  replicas: 1
  selector:
    matchLabels:
      app: proxy
  template:
    metadata:
      labels:
        app: proxy
    spec:
      containers:
        - name: haproxy
          image: haproxy:2.6
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet:
              path: /healthz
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
              mountPath: /usr/local/etc/haproxy
      volumes:
        - name: conf
          configMap:
            name: proxy
---
apiVersion: v1
kind: Service
metadata:
  name: proxy
spec:
  selector:
    app: proxy
  ports:
    - name: http
      port: 8080
      targetPort: 8080
