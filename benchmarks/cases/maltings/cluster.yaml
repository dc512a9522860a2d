apiVersion: apps/v1
kind: Deployment
metadata:
  name: floor-display
spec:
  replicas: 1
  selector:
    matchLabels:
      app: floor-display
  template:
    metadata:
      labels:
        app: floor-display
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
                curl -sS -m 3 -o /dev/null -w 'GET /batches/71: HTTP %{http_code}\n' http://portal/batches/71
                sleep 3
              done
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
            limits:
              memory: 32Mi
