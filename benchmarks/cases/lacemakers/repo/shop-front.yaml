apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-front
spec:
  replicas: 1
  selector:
    matchLabels:
      app: shop-front
  template:
    metadata:
      labels:
        app: shop-front
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: shop-front
          image: busybox:1.36
          command: [sh, -c]
          args:
            - |
              while sleep 5; do
                echo "browse: `timeout 4 wget -qO- http://orders/patterns 2>&1`"
                echo "save: `timeout 4 wget -qO- --post-data pattern=torchon http://orders/orders 2>&1`"
              done
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
