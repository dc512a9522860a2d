apiVersion: v1
kind: ConfigMap
metadata:
  name: vault-release
data:
  agent.py: |
    import json, os, time, urllib.request

    url = os.environ["VAULT_ADDR"] + "/v1/auth/kubernetes/login"
    while True:
        print(f"{time.strftime('%FT%TZ')} [INFO]  agent.auth.handler: authenticating")
        try:
            open("/secrets/recipe-key", "wb").write(urllib.request.urlopen(url, b"{}", 3).read())
            break
        except urllib.error.HTTPError as e:
            print(f"{time.strftime('%FT%TZ')} [ERROR] agent.auth.handler: error authenticating:\n  error=\n  | Error making API request.\n  |\n  | URL: PUT {url}\n  | Code: {e.code}. Errors:\n  |\n  | * {json.load(e)['errors'][0]}\n   backoff=5s")
        except OSError:
            pass
        time.sleep(5)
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

    class Handler(Base):
        def do_POST(self):
            self.body()
            self.reply(503, '{"errors":["Vault is sealed"]}')

        def do_GET(self):
            self.reply(200, '{"type":"shamir","initialized":true,"sealed":true,"t":3,"n":5,"progress":0}')

    print("==> Vault server started! Log data will stream in below:")
    print(f"{time.strftime('%FT%TZ')} [INFO]  core: seal status: type=shamir initialized=true sealed=true shares=5 threshold=3 progress=0")

    ThreadingHTTPServer(("", 8200), Handler).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: vault
  labels:
    owner: security
spec:
  replicas: 1
  selector:
    matchLabels:
      app: vault
  template:
    metadata:
      labels:
        app: vault
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: vault
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          ports:
            - containerPort: 8200
          readinessProbe:
            tcpSocket:
              port: 8200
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
            name: vault-release
---
apiVersion: v1
kind: Service
metadata:
  name: vault
spec:
  selector:
    app: vault
  ports:
    - port: 8200
      targetPort: 8200
