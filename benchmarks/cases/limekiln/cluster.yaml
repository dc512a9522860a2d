apiVersion: v1
kind: Secret
metadata:
  name: device-token
stringData:
  token: made-up-token
---
apiVersion: v1
kind: Secret
metadata:
  name: readings-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import os

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            token = self.headers.get("device_token")
            if token != os.environ["DEVICE_TOKEN"]:
                print("WARNING auth:", "invalid token" if token else "authentication credentials were not provided")
                return self.reply(401, "unauthorized")
            self.reply(200, "stored")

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
  name: thermocouple
spec:
  replicas: 1
  selector:
    matchLabels:
      app: thermocouple
  template:
    metadata:
      labels:
        app: thermocouple
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: curlimages/curl:8.10.1
          command:
            - sh
            - -c
            - |
              while true; do
                curl -sS -m 3 -o /dev/null -w 'upload: HTTP %{http_code}\n' -H "device_token: $TOKEN" 'http://gateway/upload?c=912'
                sleep 3
              done
          env:
            - name: TOKEN
              valueFrom:
                secretKeyRef:
                  name: device-token
                  key: token
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
            limits:
              memory: 32Mi
