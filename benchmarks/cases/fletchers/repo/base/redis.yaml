apiVersion: apps/v1
kind: Deployment
metadata:
  name: baskets
  labels:
    app: baskets
spec:
  replicas: 1
  selector:
    matchLabels:
      app: baskets
  template:
    metadata:
      labels:
        app: baskets
    spec:
      containers:
        - name: redis
          image: redis:7.0
          command:
            - redis-server
          args:
            - --protected-mode
            - no
          ports:
            - containerPort: 6379
          readinessProbe:
            tcpSocket:
              port: 6379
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
  name: baskets
spec:
  selector:
    app: baskets
  ports:
    - name: redis
      port: 6379
      targetPort: 6379
