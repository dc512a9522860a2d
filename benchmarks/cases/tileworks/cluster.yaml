apiVersion: v1
kind: Secret
metadata:
  name: catalogue-db
stringData:
  password: made-up-password
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: db-release
data:
  db.py: |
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

    def log(text):
        print(f"{time.strftime('%F %T')} UTC [71] {text}")

    class Handler(Base):
        def do_POST(self):
            statement = self.body().decode()
            if statement.startswith("SELECT"):
                return self.reply(200, "ok")
            lines = ['LOG:  connection authorized: user=catalogue database=catalogue', 'ERROR:  permission denied for schema public at character 28']
            for line in lines + ["STATEMENT:  " + statement]:
                log(line)
            self.reply(400, "\n".join(lines))

    for line in ['LOG:  starting PostgreSQL 16.4 on x86_64-pc-linux-gnu', 'LOG:  provisioned database "catalogue": owner postgres, schemas: public, grants to "catalogue": CONNECT', 'LOG:  database system is ready to accept connections']:
        log(line)

    ThreadingHTTPServer(("", 5432), Handler).serve_forever()
  migrate.py: |
    import os, sys, time, urllib.request

    sql = 'CREATE TABLE IF NOT EXISTS "public"."schema_migrations" (version bigint not null primary key, dirty boolean not null)'
    while True:
        try:
            urllib.request.urlopen(f"http://{os.environ['PGHOST']}:5432", sql.encode(), 3)
            print("1/u glazes")
            break
        except urllib.error.HTTPError:
            sys.exit(f"error: pq: permission denied for schema public in line 0: {sql}")
        except OSError:
            time.sleep(1)
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shared-db
  labels:
    owner: dba
spec:
  replicas: 1
  selector:
    matchLabels:
      app: shared-db
  template:
    metadata:
      labels:
        app: shared-db
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: shared-db
          image: python:3.11-slim
          command: [python, -u, /app/db.py]
          ports:
            - containerPort: 5432
          readinessProbe:
            tcpSocket:
              port: 5432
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
            name: db-release
---
apiVersion: v1
kind: Service
metadata:
  name: shared-db
spec:
  selector:
    app: shared-db
  ports:
    - port: 5432
      targetPort: 5432
