apiVersion: v1
kind: Secret
metadata:
  name: specimens-db
  labels: {app.kubernetes.io/managed-by: Helm}
stringData:
  password: made-up-second-install
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: specimens-db-data
  labels: {app.kubernetes.io/managed-by: Helm}
  annotations: {helm.sh/resource-policy: keep}
data:
  pg_authid: curator 5d1c07a9be43f26c88e0a4b7139fd2e6c0b85a71f94e3d62ab7c10f58e29d4b3
---
apiVersion: v1
kind: Service
metadata:
  name: specimens-db
  labels: {app.kubernetes.io/managed-by: Helm}
spec:
  selector: {app: specimens-db}
  ports:
  - {name: postgres, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: specimens-db
  labels: {app.kubernetes.io/managed-by: Helm}
spec:
  serviceName: specimens-db
  selector:
    matchLabels: {app: specimens-db}
  template:
    metadata:
      labels: {app: specimens-db}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: db
        image: python:3.11-slim
        env:
        - {name: POSTGRES_USER, value: curator}
        - name: POSTGRES_PASSWORD
          valueFrom:
            secretKeyRef: {name: specimens-db, key: password}
        command:
        - python3
        - -uc
        - |
          import hashlib, socket, time
          def log(text): print(time.strftime("%F %T UTC [1]"), text)
          role = open("/var/lib/postgresql/data/pg_authid").read().split()
          print("PostgreSQL Database directory appears to contain a database; Skipping initialization")
          server = socket.create_server(("", 5432))
          log("LOG:  database system is ready to accept connections")
          while True:
              with server.accept()[0] as client:
                  user, _, password = client.recv(512).decode().strip().partition(" ")
                  if [user, hashlib.sha256(password.encode()).hexdigest()] == role:
                      client.send(b"OK")
                  else:
                      log(error := f'FATAL:  password authentication failed for user "{user}"')
                      client.send(error.encode())
        volumeMounts:
        - {name: data, mountPath: /var/lib/postgresql/data}
      volumes:
      - name: data
        configMap: {name: specimens-db-data}
