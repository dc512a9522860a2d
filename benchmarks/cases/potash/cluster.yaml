apiVersion: v1
kind: ConfigMap
metadata:
  name: pricing
data:
  app.py: |
    import json
    from http.server import BaseHTTPRequestHandler, HTTPServer


    class Quote(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                status, reply = 200, {"price": json.loads(sent)["tonnes"] * 310}
            except (ValueError, KeyError) as error:
                status, reply = 400, {"error": str(error)}
            print(self.client_address[0], "POST", self.path, status, f"bytes_in={len(sent)}", reply)
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())


    HTTPServer(("", 8080), Quote).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pricing
  labels:
    app: pricing
spec:
  replicas: 1
  selector:
    matchLabels:
      app: pricing
  template:
    metadata:
      labels:
        app: pricing
    spec:
      containers:
        - name: pricing
          image: python:3.11-slim
          command:
            - python
            - -u
            - /app/app.py
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: app
              mountPath: /app
      volumes:
        - name: app
          configMap:
            name: pricing
---
apiVersion: v1
kind: Service
metadata:
  name: pricing
spec:
  selector:
    app: pricing
  ports:
    - name: http
      port: 8080
      targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scraper
  labels:
    app: scraper
spec:
  replicas: 1
  selector:
    matchLabels:
      app: scraper
  template:
    metadata:
      labels:
        app: scraper
    spec:
      containers:
        - name: scraper
          image: busybox:1.36
          command:
            - sh
            - -c
          args:
            - |
              while true; do
                timeout 6 wget -qO- "http://blackbox:9115/probe?module=price_quote&target=http://pricing:8080/quote" |
                  grep -e ^probe_success -e ^probe_http_status
                sleep 5
              done
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 64Mi
