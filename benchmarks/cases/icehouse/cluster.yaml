apiVersion: apps/v1
kind: Deployment
metadata:
  name: cold-stock
  labels:
    owner: warehouse
spec:
  replicas: 1
  selector:
    matchLabels:
      app: cold-stock
  template:
    metadata:
      labels:
        app: cold-stock
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: cold-stock
          image: busybox:1.36
          command: [sh, -c]
          args:
            - |
              mkdir -p /tmp/www
              echo '260 blocks' > /tmp/www/blocks
              exec httpd -f -p 8080 -h /tmp/www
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
---
apiVersion: v1
kind: Service
metadata:
  name: cold-stock
spec:
  clusterIP: 10.96.0.83
  selector:
    app: cold-stock
  ports:
    - port: 8080
      targetPort: 8080
