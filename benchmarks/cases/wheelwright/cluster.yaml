apiVersion: v1
kind: Secret
metadata:
  name: parts-conf
stringData:
  default.conf: |
    server {
      listen 8080;
      if ($server_protocol = HTTP/1.0) { return 426; }
      location / { return 200 "12 felloes, 24 spokes\n"; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: parts
spec:
  replicas: 1
  selector:
    matchLabels:
      app: parts
  template:
    metadata:
      labels:
        app: parts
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
          secret:
            secretName: parts-conf
---
apiVersion: v1
kind: Service
metadata:
  name: parts
spec:
  selector:
    app: parts
  ports:
    - port: 8080
      targetPort: 8080
---
apiVersion: v1
kind: Secret
metadata:
  name: sign-in-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import secrets

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            print("INFO session issued user=tablet groups=143 cookie_bytes=6000")
            self.send_response(200)
            for part in range(2):
                self.send_header("Set-Cookie", "session_%d=%s; HttpOnly" % (part, secrets.token_hex(1500)))
            self.end_headers()
            self.wfile.write(b"signed in\n")

    ThreadingHTTPServer(("", 8080), Handler).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sign-in
spec:
  replicas: 1
  selector:
    matchLabels:
      app: sign-in
  template:
    metadata:
      labels:
        app: sign-in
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
            secretName: sign-in-code
---
apiVersion: v1
kind: Service
metadata:
  name: sign-in
spec:
  selector:
    app: sign-in
  ports:
    - port: 8080
      targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bench-tablet
spec:
  replicas: 1
  selector:
    matchLabels:
      app: bench-tablet
  template:
    metadata:
      labels:
        app: bench-tablet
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
                for page in login parts; do
                  curl -sS -m 3 -o /dev/null -w "/$page: HTTP %{http_code}\n" "http://front/$page"
                done
                sleep 3
              done
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
            limits:
              memory: 32Mi
