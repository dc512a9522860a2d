apiVersion: apps/v1
kind: Deployment
metadata:
  name: site
  labels:
    app: site
spec:
  replicas: 1
  selector:
    matchLabels:
      app: site
  template:
    metadata:
      labels:
        app: site
    spec:
      containers:
        - name: site
          image: redis:7.0
          command:
            - sh
            - -c
          args:
            - |
              while true; do
                for page in 1 2 3 4; do
                  echo "cache page: $(head -c 900000 /dev/zero | redis-cli -h pages -x setex page:$RANDOM 86400 2>&1)"
                done
                echo "count view: $(redis-cli -h pages incr views:home 2>&1)"
                sleep 3
              done
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 64Mi
