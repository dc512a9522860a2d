apiVersion: apps/v1
kind: Deployment
metadata:
  name: scales
  labels:
    app: scales
spec:
  replicas: 1
  selector:
    matchLabels:
      app: scales
  template:
    metadata:
      labels:
        app: scales
    spec:
      containers:
        - name: scales
          image: eclipse-mosquitto:2.0
          command:
            - sh
            - -c
          args:
            - |
              while true; do
                timeout 4 mosquitto_pub -h broker -p 1883 -q 1 -t hives/12/weight -m 41.3 && echo "published hive 12"
                sleep 5
              done
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 64Mi
