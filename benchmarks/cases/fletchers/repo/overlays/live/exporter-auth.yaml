apiVersion: apps/v1
kind: Deployment
metadata:
  name: redis-exporter
spec:
  template:
    spec:
      containers:
        - name: exporter
          env:
            - name: REDIS_PASSWORD_FILE
              value: /etc/redis-auth/password
          volumeMounts:
            - name: auth
              mountPath: /etc/redis-auth
              readOnly: true
      volumes:
        - name: auth
          secret:
            secretName: baskets-auth
