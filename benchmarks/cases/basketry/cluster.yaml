apiVersion: apps/v1
kind: Deployment
metadata:
  name: uptime
  labels:
    app: uptime
spec:
  replicas: 1
  selector:
    matchLabels:
      app: uptime
  template:
    metadata:
      labels:
        app: uptime
    spec:
      containers:
        - name: uptime
          image: busybox:1.36
          command:
            - sh
            - -c
          args:
            - |
              while true; do
                echo "GET /api/baskets: $(timeout 3 wget -qO- http://front:8080/api/baskets 2>&1 | head -c 60)"
                sleep 5
              done
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 64Mi
