apiVersion: v1
kind: ConfigMap
metadata:
  name: tides-redis
data:
  redis.conf: |
    port 6379
    save ""
    user default off
    user gauge on #3ff4b4d444097d0fa6f4c4b5b96f3ab4d26b21b03740f8bdf50b190eff2c3b49 ~tides:* &tides.* +@all -@dangerous
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tides-redis
spec:
  replicas: 1
  selector:
    matchLabels:
      app: tides-redis
  template:
    metadata:
      labels:
        app: tides-redis
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: redis
          image: redis:7.0
          command: [redis-server, /etc/redis/redis.conf]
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
          volumeMounts:
            - name: conf
              mountPath: /etc/redis
      volumes:
        - name: conf
          configMap:
            name: tides-redis
---
apiVersion: v1
kind: Service
metadata:
  name: tides-redis
spec:
  selector:
    app: tides-redis
  ports:
    - port: 6379
      targetPort: 6379
