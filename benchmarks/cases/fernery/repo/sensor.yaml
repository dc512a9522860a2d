apiVersion: apps/v1
kind: Deployment
metadata:
  name: sensor
spec:
  replicas: 1
  selector:
    matchLabels:
      app: sensor
  template:
    metadata:
      labels:
        app: sensor
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: busybox:1.36
          command:
            - sh
            - -c
            - |
              n=1
              while true; do
                reply=$(echo "reading $n humidity=84" | timeout 3 nc mist-control 7400 2>/dev/null)
                if [ "$reply" = ACK ]; then echo "reading $n acknowledged"; n=$((n + 1)); fi
                sleep 3
              done
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
            limits:
              memory: 32Mi
