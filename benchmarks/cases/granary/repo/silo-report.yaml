apiVersion: apps/v1
kind: Deployment
metadata:
  name: silo-report
spec:
  replicas: 1
  selector:
    matchLabels:
      app: silo-report
  template:
    metadata:
      labels:
        app: silo-report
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
                timeout 3 redis-cli -h stock-primary set silo:3 412 >/dev/null
                echo "silo 3: tonnes=$(timeout 3 redis-cli -h stock-replica get silo:3)"
                sleep 3
              done
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef:
                  name: stock-auth
                  key: password
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
            limits:
              memory: 32Mi
