apiVersion: apps/v1
kind: Deployment
metadata:
  name: dispatch-board
spec:
  replicas: 1
  selector:
    matchLabels:
      app: dispatch-board
  template:
    metadata:
      labels:
        app: dispatch-board
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: dispatch-board
          image: busybox:1.36
          command: [sh, -c]
          args:
            - |
              while true; do
                echo "stock level: `timeout 4 wget -qO- $STOCK_URL 2>&1`"
                sleep 4
              done
          env:
            - name: STOCK_URL
              value: http://stock:8080/blocks
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
