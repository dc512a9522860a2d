apiVersion: apps/v1
kind: Deployment
metadata:
  name: thumbnails
spec:
  replicas: 1
  selector:
    matchLabels:
      app: thumbnails
  template:
    metadata:
      labels:
        app: thumbnails
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: thumbnails
          image: python:3.11-slim
          env:
            - name: CACHE_MB
              value: "80"
          command:
            - python3
            - -uc
            - |
              import os, socket
              size = int(os.environ["CACHE_MB"])
              cache = b"\xff" * (size << 20)
              print(f"INFO:thumbnails:allocated {size} MiB cache, listening on :8000")
              server = socket.create_server(("", 8000))
              while True:
                  conn, _ = server.accept()
                  with conn:
                      if conn.recv(4096):
                          conn.sendall(b"HTTP/1.0 200 OK\r\n\r\ncache_mb=%d\n" % size)
          readinessProbe:
            tcpSocket:
              port: 8000
            periodSeconds: 3
          resources:
            requests:
              cpu: 10m
              memory: 112Mi
            limits:
              memory: 160Mi
---
apiVersion: v1
kind: Service
metadata:
  name: thumbnails
spec:
  selector:
    app: thumbnails
  ports:
    - port: 8000
