apiVersion: v1
kind: ConfigMap
metadata:
  name: drawings
data:
  main.py: |
    import hashlib
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Base(BaseHTTPRequestHandler):
        def log_message(self, *args):
            pass

        def body(self):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))

        def reply(self, status, text, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    class Handler(Base):
        def do_PUT(self):
            data = self.body()
            print(f"stored {self.path} bytes={len(data)} md5={hashlib.md5(data).hexdigest()}")
            self.reply(201, "stored")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: drawings
spec:
  replicas: 1
  selector:
    matchLabels:
      app: drawings
  template:
    metadata:
      labels:
        app: drawings
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: drawings
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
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
            - name: code
              mountPath: /app
      volumes:
        - name: code
          configMap:
            name: drawings
---
apiVersion: v1
kind: Service
metadata:
  name: drawings
spec:
  selector:
    app: drawings
  ports:
    - port: 80
      targetPort: 8080
