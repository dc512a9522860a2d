apiVersion: apps/v1
kind: Deployment
metadata:
  name: baskets
spec:
  template:
    spec:
      containers:
        - name: redis
          args:
            - --requirepass
            - $(REDIS_PASSWORD)
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: baskets-auth
                  key: password
