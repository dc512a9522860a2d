apiVersion: v1
kind: ConfigMap
metadata:
  name: yields
data:
  main.py: |
    import time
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

    print("loading 4 seasons of weighings")
    time.sleep(4)
    cache = {}

    class Handler(Base):
        def do_GET(self):
            if self.path == "/warm":
                cache["yield"] = "1480 kg per hectare"
                print("cache warmed")
            self.reply(200, cache.get("yield", "no figures yet"))

    print("listening on 8080")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: yields
spec:
  replicas: 1
  selector:
    matchLabels:
      app: yields
  template:
    metadata:
      labels:
        app: yields
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: yields
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          lifecycle:
            postStart:
              exec:
                command:
                  - sh
                  - -c
                  - until wget -qO- http://127.0.0.1:8080/warm; do sleep 1; done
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
            name: yields
---
apiVersion: v1
kind: Service
metadata:
  name: yields
spec:
  selector:
    app: yields
  ports:
    - port: 80
      targetPort: 8080
