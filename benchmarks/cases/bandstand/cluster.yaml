apiVersion: v1
kind: Secret
metadata:
  name: token-signing
stringData:
  key: made-up-key
---
apiVersion: v1
kind: Secret
metadata:
  name: programme-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import base64, hmac, json, os

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            claims, _, signature = self.headers.get("Authorization", "").removeprefix("Bearer ").partition(".")
            if signature != hmac.new(os.environ["SIGNING_KEY"].encode(), claims.encode(), "sha256").hexdigest():
                problem = "InvalidSignatureError: Signature verification failed"
            elif (claims := json.loads(base64.urlsafe_b64decode(claims)))["iss"] != os.environ["OIDC_ISSUER"]:
                problem = "InvalidIssuerError: Invalid issuer"
            elif claims["aud"] != os.environ["OIDC_AUDIENCE"]:
                problem = "InvalidAudienceError: Audience doesn't match"
            else:
                return self.reply(200, "Sunday: brass at three")
            print("WARNING token rejected:", problem)
            self.reply(401, "invalid_token")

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
  name: sign-in-code
stringData:
  main.py: |
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
    import base64, hmac, json, os

    ISSUER = os.environ["PUBLIC_URL"] + "/realms/" + os.environ["REALM"]
    print("INFO sign-in 26.1 started, issuer", ISSUER)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            claims = base64.urlsafe_b64encode(json.dumps({"iss": ISSUER, "aud": "programme"}).encode())
            self.reply(200, claims.decode() + "." + hmac.new(os.environ["SIGNING_KEY"].encode(), claims, "sha256").hexdigest())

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
          env:
            - name: PUBLIC_URL
              value: https://id.council.example
            - name: REALM
              value: parks
            - name: SIGNING_KEY
              valueFrom:
                secretKeyRef:
                  name: token-signing
                  key: key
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
  name: noticeboard
spec:
  replicas: 1
  selector:
    matchLabels:
      app: noticeboard
  template:
    metadata:
      labels:
        app: noticeboard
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
                token=$(curl -fsS -m 3 http://sign-in:8080/token) &&
                  curl -sS -m 3 -H "Authorization: Bearer $token" http://programme/today
                sleep 3
              done
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
            limits:
              memory: 32Mi
