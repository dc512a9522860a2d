apiVersion: v1
kind: ConfigMap
metadata:
  name: tallies-conf
data:
  redis.conf: |
    bind 0.0.0.0
    port 6379
    protected-mode yes
    save ""
    maxmemory 32mb
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tallies
spec:
  replicas: 1
  selector:
    matchLabels:
      app: tallies
  template:
    metadata:
      labels:
        app: tallies
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: redis
          image: redis:7.2
          args:
            - redis-server
            - /etc/redis/redis.conf
            - --requirepass
            - $(REDIS_PASSWORD)
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: tallies-auth
                  key: password
          ports:
            - containerPort: 6379
          readinessProbe:
            tcpSocket:
              port: 6379
            periodSeconds: 3
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: conf
              mountPath: /etc/redis
      volumes:
        - name: conf
          configMap:
            name: tallies-conf
---
apiVersion: v1
kind: Service
metadata:
  name: tallies
spec:
  selector:
    app: tallies
  ports:
    - port: 6379
      targetPort: 6379
