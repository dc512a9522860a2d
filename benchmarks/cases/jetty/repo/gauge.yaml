apiVersion: apps/v1
kind: Deployment
metadata:
  name: gauge
spec:
  replicas: 1
  selector:
    matchLabels:
      app: gauge
  template:
    metadata:
      labels:
        app: gauge
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: redis:7.0
          command:
            - sh
            - -c
            - |
              while true; do
                echo "store: $(timeout 3 redis-cli -h tides-redis --user gauge set tides:height 3.4)"
                echo "notify: $(timeout 3 redis-cli -h tides-redis --user gauge publish tides.live 3.4)"
                sleep 3
              done
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef:
                  name: gauge-login
                  key: password
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
            limits:
              memory: 32Mi
