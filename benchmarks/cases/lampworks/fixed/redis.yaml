apiVersion: v1
kind: ConfigMap
metadata:
  name: queue
data:
  redis.conf: |
    dir /data
    appendonly yes
    appendfsync everysec
    save ""
    tcp-keepalive 60
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: queue
  labels:
    app: queue
spec:
  replicas: 1
  selector:
    matchLabels:
      app: queue
  template:
    metadata:
      labels:
        app: queue
    spec:
      containers:
        - name: redis
          image: redis:7.0
          command:
            - redis-server
          args:
            - /etc/redis/redis.conf
            - --requirepass
            - $(REDIS_PASSWORD)
            - --maxmemory
            - 64mb
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: queue-auth
                  key: password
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
          volumeMounts:
            - name: conf
              mountPath: /etc/redis
            - name: data
              mountPath: /data
      volumes:
        - name: conf
          configMap:
            name: queue
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: queue
spec:
  selector:
    app: queue
  ports:
    - name: redis
      port: 6379
      targetPort: 6379
