apiVersion: apps/v1
kind: Deployment
metadata:
  name: harvest-cache
spec:
  selector:
    matchLabels:
      app: harvest-cache
  template:
    metadata:
      labels:
        app: harvest-cache
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: redis
          image: redis:7-alpine
          resources:
            requests:
              cpu: 5m
              memory: 12Mi
