apiVersion: v1
kind: Secret
metadata:
  name: supplier-gateway-token
  labels: {issued-by: purchasing}
stringData:
  token: stock-sync.1790726400.ce56879bbf8a8d3c
---
apiVersion: v1
kind: Secret
metadata:
  name: supplier-gateway-signing
  labels: {team: purchasing}
stringData:
  key: made-up-signing-key
---
apiVersion: v1
kind: Service
metadata:
  name: supplier-gateway
  labels: {team: purchasing}
spec:
  selector: {app: supplier-gateway}
  ports:
  - {port: 80, targetPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: supplier-gateway
  labels: {team: purchasing}
spec:
  selector:
    matchLabels: {app: supplier-gateway}
  template:
    metadata:
      labels: {app: supplier-gateway, team: purchasing}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: gateway
        image: python:3.12-slim
        env:
        - name: KEY
          valueFrom:
            secretKeyRef: {name: supplier-gateway-signing, key: key}
        command:
        - python3
        - -uc
        - |
          import hmac, json, os, re, socket, time
          server = socket.create_server(("", 8080))
          while True:
              with server.accept()[0] as conn:
                  m = re.search(r"Bearer (([\w-]+)\.(\d+))\.(\w+)", conn.recv(4096).decode())
                  if not m or hmac.new(os.environ["KEY"].encode(), m[1].encode(), "sha256").hexdigest()[:16] != m[4]:
                      status, reply = 401, {"error": "invalid_token"}
                  elif int(m[3]) < time.time():
                      status, reply = 401, {"error": "invalid_token", "error_description": time.strftime("token expired at %FT%TZ", time.gmtime(int(m[3])))}
                  else:
                      status, reply = 200, {"shackles": 240}
                  print(json.dumps({"client": m and m[2], "status": status, **reply}))
                  conn.sendall(f"HTTP/1.0 {status} \r\n\r\n{json.dumps(reply)}".encode())
