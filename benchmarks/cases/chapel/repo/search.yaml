apiVersion: v1
kind: ConfigMap
metadata:
  name: search
data:
  app.py: |
    import time
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


    class Search(BaseHTTPRequestHandler):
        def do_GET(self):
            start = time.monotonic()
            time.sleep(3 if "years=all" in self.path else 0.4)
            print(f"{self.path}: 3 entries in {time.monotonic() - start:.2f}s")
            try:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n3 entries\n")
            except OSError:
                pass


    ThreadingHTTPServer(("", 8080), Search).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  labels:
    app: search
spec:
  replicas: 1
  selector:
    matchLabels:
      app: search
  template:
    metadata:
      labels:
        app: search
    spec:
      containers:
        - name: search
          image: python:3.11-slim
          command:
            - python
            - -u
            - /app/app.py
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
            - name: app
              mountPath: /app
      volumes:
        - name: app
          configMap:
            name: search
---
apiVersion: v1
kind: Service
metadata:
  name: search
spec:
  selector:
    app: search
  ports:
    - name: http
      port: 8080
      targetPort: 8080
