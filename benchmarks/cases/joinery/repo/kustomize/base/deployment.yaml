apiVersion: apps/v1
kind: Deployment
metadata:
  name: quotes
spec:
  selector:
    matchLabels:
      app: quotes
  template:
    metadata:
      labels:
        app: quotes
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: alpine:3.19
          command:
            - sh
            - -c
            - |
              mkdir -p /tmp/site
              echo "price list $PRICE_LIST, discount $DISCOUNT_PERCENT%" > /tmp/site/index.html
              exec httpd -f -p 5000 -h /tmp/site
          env:
            - name: PRICE_LIST
              value: retail
            - name: DISCOUNT_PERCENT
              value: "0"
          readinessProbe:
            httpGet:
              path: /
              port: 5000
            periodSeconds: 3
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
