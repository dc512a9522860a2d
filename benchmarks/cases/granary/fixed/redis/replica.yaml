apiVersion: apps/v1
kind: Deployment
metadata:
  name: stock-replica
spec:
  replicas: 1
  selector:
    matchLabels:
      app: stock-replica
  template:
    metadata:
      labels:
        app: stock-replica
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: redis
          image: redis:7.0
          command:
            - redis-server
            - --replicaof
            - stock-primary
            - "6379"
            - --masterauth
            - $(REDISCLI_AUTH)
            - --requirepass
            - $(REDISCLI_AUTH)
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
  name: stock-replica
spec:
  selector:
    app: stock-replica
  ports:
    - port: 6379
      targetPort: 6379
