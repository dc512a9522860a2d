apiVersion: v1
kind: Service
metadata:
  name: wayfinder
spec:
  type: ClusterIP
  selector:
    app: wayfinder
  ports:
    - port: 80
      targetPort: 8001
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: wayfinder-src
data:
  settings.py: |
    import os

    def setting(name, default):
        return os.environ.get("WAYFINDER_" + name, default)

    BUILDING = setting("BUILDING", "main")
    PORT = int(setting("PORT", 8001))
  main.py: |
    import socketserver
    import settings

    class Directions(socketserver.BaseRequestHandler):
        def handle(self):
            if self.request.recv(4096):
                self.request.sendall(f"HTTP/1.0 200 OK\r\n\r\nYou are in {settings.BUILDING}\n".encode())

    print(f" * Running on http://0.0.0.0:{settings.PORT}", flush=True)
    socketserver.TCPServer(("", settings.PORT), Directions).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wayfinder
spec:
  selector:
    matchLabels:
      app: wayfinder
  template:
    metadata:
      labels:
        app: wayfinder
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: wayfinder
          image: python:3.11
          workingDir: /srv/wayfinder
          command: ["python3", "main.py"]
          env:
            - name: WAYFINDER_BUILDING
              value: Terminal B
          ports:
            - containerPort: 8001
          readinessProbe:
            tcpSocket:
              port: 8001
            periodSeconds: 3
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
          volumeMounts:
            - name: src
              mountPath: /srv/wayfinder
      volumes:
        - name: src
          configMap:
            name: wayfinder-src
