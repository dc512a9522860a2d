apiVersion: v1
kind: Secret
metadata:
  name: store-login
stringData:
  secret-key: made-up-key
---
apiVersion: v1
kind: Secret
metadata:
  name: vet-records-code
stringData:
  main.py: |
    import os, time, urllib.error, urllib.request

    while True:
        url = "%s/%s/today.json" % (os.environ["S3_ENDPOINT"], os.environ["S3_BUCKET"])
        request = urllib.request.Request(url, b"{}", {"X-Amz-Date": time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())}, method="PUT")
        try:
            urllib.request.urlopen(request, timeout=3)
            print("INFO uploaded today.json")
        except urllib.error.HTTPError as error:
            print("ERROR PutObject today.json:", error, error.read().decode().strip())
        except OSError as error:
            print("ERROR PutObject today.json:", error)
        time.sleep(4)
---
apiVersion: v1
kind: Secret
metadata:
  name: estate-store-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import calendar, time

    class Handler(BaseHTTPRequestHandler):
        def do_PUT(self):
            now, sent = time.time() - 1391, self.headers["X-Amz-Date"]
            self.rfile.read(int(self.headers["Content-Length"]))
            if abs(calendar.timegm(time.strptime(sent, "%Y%m%dT%H%M%SZ")) - now) <= 900:
                return self.reply(200, "")
            self.reply(403, "<Error><Code>RequestTimeTooSkewed</Code><Message>The difference between the request time and the current time is too large.</Message>"
                       "<RequestTime>%s</RequestTime><ServerTime>%s</ServerTime><MaxAllowedSkewMilliseconds>900000</MaxAllowedSkewMilliseconds></Error>"
                       % (sent, time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now))))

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
  name: estate-store
spec:
  replicas: 1
  selector:
    matchLabels:
      app: estate-store
  template:
    metadata:
      labels:
        app: estate-store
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
            secretName: estate-store-code
---
apiVersion: v1
kind: Service
metadata:
  name: estate-store
spec:
  selector:
    app: estate-store
  ports:
    - port: 8080
      targetPort: 8080
