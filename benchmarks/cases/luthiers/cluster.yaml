apiVersion: v1
kind: ConfigMap
metadata:
  name: order-sync-offsets
  labels:
    app.kubernetes.io/managed-by: ledger-operator
data:
  binlog: mysql-bin.000412
---
apiVersion: v1
kind: Secret
metadata:
  name: order-sync-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import os, sys, time, urllib.request

    saved = open("/var/lib/order-sync/binlog").read().strip()
    print("INFO found a saved offset in", saved)
    while True:
        try:
            files = urllib.request.urlopen(os.environ["SOURCE_URL"] + "/binlogs", timeout=3).read().decode().split()
            break
        except OSError:
            time.sleep(2)
    print("INFO connected to the source; its binlogs are", ", ".join(files))
    if saved not in files:
        sys.exit("ERROR The connector is trying to read binlog starting at %s, but this is no longer available on the server." % saved)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200, "streaming from " + saved)

        def reply(self, status, body, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode() + b"\n")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
---
apiVersion: v1
kind: Secret
metadata:
  name: orders-db-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    print("[Note] binlog_expire_logs_seconds=604800; purged binary logs up to mysql-bin.000467")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200, "mysql-bin.000468 mysql-bin.000469 mysql-bin.000470")

        def reply(self, status, body, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode() + b"\n")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders-db
spec:
  replicas: 1
  selector:
    matchLabels:
      app: orders-db
  template:
    metadata:
      labels:
        app: orders-db
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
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
            - name: code
              mountPath: /app
      volumes:
        - name: code
          secret:
            secretName: orders-db-code
---
apiVersion: v1
kind: Service
metadata:
  name: orders-db
spec:
  selector:
    app: orders-db
  ports:
    - port: 8080
      targetPort: 8080
