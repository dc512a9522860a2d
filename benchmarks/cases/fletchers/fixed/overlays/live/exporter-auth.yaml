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
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: baskets-auth
                  key: password
