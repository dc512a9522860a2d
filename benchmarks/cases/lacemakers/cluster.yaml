apiVersion: v1
kind: ConfigMap
metadata:
  name: orders-release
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
            lines = ['ERROR:  database is not accepting commands to avoid wraparound data loss in database "orders"', 'HINT:  Stop the postmaster and vacuum that database in single-user mode.']
            for line in lines + ["STATEMENT:  " + statement]:
                log(line)
            self.reply(400, "\n".join(lines))

    for line in ['LOG:  database system is ready to accept connections', 'WARNING:  oldest xmin is far in the past', 'HINT:  Close open transactions soon to avoid wraparound problems. You might also need to commit or roll back old prepared transactions, or drop stale replication slots.', 'LOG:  replication slot "old_reporting" is inactive, xmin age 2144483647']:
        log(line)

    ThreadingHTTPServer(("", 5432), Handler).serve_forever()
  orders.py: |
    import os, urllib.request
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
        def run(self, statement, answer):
            try:
                urllib.request.urlopen(f"http://{os.environ['PGHOST']}:{os.environ['PGPORT']}", statement.encode(), 3)
                status = 200
            except OSError as error:
                print("ERROR commit failed:", "psycopg.errors.ProgramLimitExceeded (SQLSTATE 54000)" if hasattr(error, "code") else error)
                status, answer = 500, "Internal Server Error"
            print(f'INFO "{self.command} {self.path}" {status}')
            self.reply(status, answer)

        def do_GET(self):
            self.run("SELECT name FROM patterns", "38 patterns")

        def do_POST(self):
            self.body()
            self.run("INSERT INTO orders (pattern) VALUES ($1)", "saved")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders-db
  labels:
    owner: data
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
      terminationGracePeriodSeconds: 2
      containers:
        - name: orders-db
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
            name: orders-release
---
apiVersion: v1
kind: Service
metadata:
  name: orders-db
spec:
  selector:
    app: orders-db
  ports:
    - port: 5432
      targetPort: 5432
