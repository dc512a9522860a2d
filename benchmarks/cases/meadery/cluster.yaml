apiVersion: v1
kind: ConfigMap
metadata:
  name: excise-release
data:
  filer.py: |
    import os, time, urllib.request

    url = f"{os.environ['GATEWAY']}/premises/{os.environ['PREMISES_ID']}/returns"
    while True:
        time.sleep(int(os.environ["INTERVAL"]))
        try:
            print("INFO", urllib.request.urlopen(url, b"litres=120", 3).read().decode())
        except urllib.error.HTTPError as error:
            print(f"ERROR 404 Client Error: Not Found for url: {url} {error.read().decode()}")
        except OSError as error:
            print("WARNING", error)
  main.py: |
    import json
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
        def do_POST(self):
            self.body()
            premises = self.path.split("/")[2]
            if premises in ("004217", "310958"):
                return self.reply(201, f"return accepted for {premises}")
            self.reply(404, json.dumps({"code": "UNKNOWN_PREMISES", "message": "No licence is held for these premises"}))

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: excise-gateway
  labels:
    owner: finance
spec:
  replicas: 1
  selector:
    matchLabels:
      app: excise-gateway
  template:
    metadata:
      labels:
        app: excise-gateway
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: excise-gateway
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
            name: excise-release
---
apiVersion: v1
kind: Service
metadata:
  name: excise-gateway
spec:
  selector:
    app: excise-gateway
  ports:
    - port: 80
      targetPort: 8080
