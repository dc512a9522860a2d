apiVersion: v1
kind: ConfigMap
metadata:
  name: quay-recipes-conf
data:
  default.conf: |
    server {
      listen 8080;
      location / { return 200 "kippers: 18 hours\n"; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: quay-recipes
spec:
  replicas: 1
  selector:
    matchLabels:
      app: quay-recipes
  template:
    metadata:
      labels:
        app: quay-recipes
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: nginx
          image: nginx:1.27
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
            - name: conf
              mountPath: /etc/nginx/conf.d
      volumes:
        - name: conf
          configMap:
            name: quay-recipes-conf
---
apiVersion: v1
kind: Service
metadata:
  name: quay-recipes
spec:
  selector:
    app: quay-recipes
  ports:
    - port: 8080
      targetPort: 8080
---
apiVersion: v1
kind: Secret
metadata:
  name: cure-timer-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import os, time, urllib.request

    scheme = "https" if os.environ["RECIPES_TLS"].lower() in ("true", "1", "yes", "on") else "http"
    while True:
        try:
            recipes = urllib.request.urlopen("%s://%s:%s/" % (scheme, os.environ["RECIPES_HOST"], os.environ["RECIPES_PORT"]), timeout=3).read().decode()
            break
        except OSError as error:
            print("ERROR could not load the recipes:", error)
            time.sleep(3)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(200, recipes)

        def reply(self, status, body, headers={}):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode() + b"\n")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
