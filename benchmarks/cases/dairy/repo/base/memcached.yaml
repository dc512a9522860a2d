apiVersion: apps/v1
kind: Deployment
metadata:
  name: fragments
  labels:
    app: fragments
spec:
  replicas: 1
  selector:
    matchLabels:
      app: fragments
  template:
    metadata:
      labels:
        app: fragments
    spec:
      containers:
        - name: memcached
          image: memcached:1.6
          args:
            - --memory-limit=64
            - --threads=2
          ports:
            - containerPort: 11211
          readinessProbe:
            tcpSocket:
              port: 11211
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 128Mi
---
apiVersion: v1
kind: Service
metadata:
  name: fragments
spec:
  selector:
    app: fragments
  ports:
    - name: memcache
      port: 11211
      targetPort: 11211
