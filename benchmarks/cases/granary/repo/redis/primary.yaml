apiVersion: apps/v1
kind: Deployment
metadata:
  name: stock-primary
spec:
  replicas: 1
  selector:
    matchLabels:
      app: stock-primary
  template:
    metadata:
      labels:
        app: stock-primary
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: redis
          image: redis:7.0
          command:
            - redis-server
            - --requirepass
            - $(REDISCLI_AUTH)
            - --repl-diskless-sync-delay
            - "0"
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef:
                  name: stock-auth
                  key: password
          ports:
            - containerPort: 6379
          readinessProbe:
            tcpSocket:
              port: 6379
            periodSeconds: 2
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
            limits:
              memory: 96Mi
---
apiVersion: v1
kind: Service
metadata:
  name: stock-primary
spec:
  selector:
    app: stock-primary
  ports:
    - port: 6379
      targetPort: 6379
