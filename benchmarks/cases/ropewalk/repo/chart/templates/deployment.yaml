apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: 1
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: redis
          image: {{ .Values.image }}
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
            - name: data
              mountPath: /data
      volumes:
        - name: conf
          configMap:
            name: {{ .Release.Name }}
        - name: data
          emptyDir: {}
