apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront
data:
  app.py: |
    import os
    import resource
    import socket
    import time

    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    size, pool = int(os.environ["WORKERS"]), []
    while True:
        try:
            while len(pool) < size:
                link = socket.create_connection(("fragments", 11211), timeout=3)
                link.sendall(b"version\r\n")
                if not (reply := link.recv(100)).startswith(b"VERSION"):
                    link.close()
                    raise OSError(reply.decode().strip())
                pool.append(link)
            print(f"all {size} workers have a cache connection")
        except OSError as error:
            print(f"{len(pool)} of {size} workers have a cache connection: {error}")
        time.sleep(4)
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  labels:
    app: storefront
spec:
  replicas: 1
  selector:
    matchLabels:
      app: storefront
  template:
    metadata:
      labels:
        app: storefront
    spec:
      containers:
        - name: storefront
          image: python:3.11-slim
          command:
            - python
            - -u
            - /app/app.py
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: app
              mountPath: /app
          env:
            - name: WORKERS
              value: '200'
      volumes:
        - name: app
          configMap:
            name: storefront
