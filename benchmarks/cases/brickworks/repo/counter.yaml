apiVersion: apps/v1
kind: Deployment
metadata:
  name: pallet-counter
spec:
  replicas: 1
  selector:
    matchLabels:
      app: pallet-counter
  template:
    metadata:
      labels:
        app: pallet-counter
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: pallet-counter
          image: redis:7.2
          command: [sh, -c]
          args:
            - |
              while true; do
                echo "INCR pallets: `timeout 3 redis-cli -h tallies incr pallets 2>&1 | head -1`"
                sleep 4
              done
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef:
                  name: tallies-auth
                  key: password
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
