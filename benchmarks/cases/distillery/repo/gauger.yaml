apiVersion: apps/v1
kind: Deployment
metadata:
  name: gauger
spec:
  replicas: 1
  selector:
    matchLabels:
      app: gauger
  template:
    metadata:
      labels:
        app: gauger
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
                echo "cask 118: $(timeout 3 redis-cli -h cask-store set cask:118 63.5)"
                sleep 3
              done
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
            limits:
              memory: 32Mi
