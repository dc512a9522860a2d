apiVersion: apps/v1
kind: Deployment
metadata:
  name: records
spec:
  replicas: 1
  selector:
    matchLabels:
      app: records
  template:
    metadata:
      labels:
        app: records
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: records
          image: busybox:1.36
          command: [httpd, -f, -p, "8080", -h, /tmp]
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 3
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
