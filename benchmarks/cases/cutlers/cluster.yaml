apiVersion: v1
kind: Secret
metadata:
  name: bus-logins
stringData:
  DISPATCH_PASSWORD: example-only-tang
  GRINDERS_PASSWORD: example-only-bevel
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dispatch
  labels:
    app: dispatch
spec:
  replicas: 1
  selector:
    matchLabels:
      app: dispatch
  template:
    metadata:
      labels:
        app: dispatch
    spec:
      containers:
        - name: dispatch
          image: busybox:1.36
          command:
            - sh
            - -c
          args:
            - |
              while true; do
                { printf 'CONNECT {"verbose":false,"user":"dispatch","pass":"%s"}\r\n' "$NATS_PASSWORD"
                  printf 'SUB reply 1\r\nPUB $JS.API.INFO reply 0\r\n\r\n'; sleep 1; } | timeout 4 nc bus 4222 | grep -v -e ^INFO -e ^MSG -e ^PING
                sleep 6
              done
          env:
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: bus-logins
                  key: DISPATCH_PASSWORD
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 64Mi
