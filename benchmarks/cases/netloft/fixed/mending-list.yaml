apiVersion: apps/v1
kind: Deployment
metadata:
  name: mending-list
spec:
  replicas: 1
  selector:
    matchLabels:
      app: mending-list
  template:
    metadata:
      labels:
        app: mending-list
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: curlimages/curl:8.10.1
          command:
            - sh
            - -c
            - |
              while true; do
                curl -sS -m 3 "$REGISTER_URL/nets"
                sleep 3
              done
          env:
            - name: REGISTER_URL
              value: http://register-0.register:8080
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
            limits:
              memory: 32Mi
