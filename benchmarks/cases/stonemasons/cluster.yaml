apiVersion: v1
kind: ConfigMap
metadata:
  name: search-release
data:
  indexer.py: |
    import os, time, urllib.request

    e = os.environ
    while True:
        time.sleep(int(e["FLUSH_SECONDS"]))
        try:
            urllib.request.urlopen(f"{e['SEARCH_URL']}/{e['INDEX']}/_bulk", b"{}", 3)
            print(f"INFO indexed {e['BULK_SIZE']} documents")
        except urllib.error.HTTPError as error:
            print(f"ERROR {time.strftime('%F %T')} Bulk request of {e['BULK_SIZE']} documents failed: {error.read().decode()}")
        except OSError as error:
            print("WARN", error)
  main.py: |
    import json, time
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
            reason = f"index [{self.path.split('/')[1]}] blocked by: [TOO_MANY_REQUESTS/12/disk usage exceeded flood-stage watermark, index has read-only-allow-delete block];"
            self.reply(429, json.dumps({"status": 429, "error": {"type": "cluster_block_exception", "reason": reason}}))

    now = time.strftime("%FT%T")
    print(f"[{now}][WARN ][o.e.c.r.a.DiskThresholdMonitor] [search-0] flood stage disk watermark [95%] exceeded on [search-0][/usr/share/elasticsearch/data] free: 6.1gb[3%], all indices on this node will be marked read-only")
    print(f"[{now}][INFO ][housekeeping] [search-0] store sizes: delivery-traces 188.4gb, inscriptions 41.7mb")

    ThreadingHTTPServer(("", 9200), Handler).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  labels:
    owner: platform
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
      terminationGracePeriodSeconds: 2
      containers:
        - name: search
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          ports:
            - containerPort: 9200
          readinessProbe:
            tcpSocket:
              port: 9200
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
            name: search-release
---
apiVersion: v1
kind: Service
metadata:
  name: search
spec:
  selector:
    app: search
  ports:
    - port: 9200
      targetPort: 9200
