# Account customers get the trade list
apiVersion: apps/v1
kind: Deployment
metadata:
  name: quotes
spec:
  template:
    spec:
      containers:
        - name: quotes
          env:
            - name: PRICE_LIST
              value: trade
            - name: DISCOUNT_PERCENT
              value: "15"
          resources:
            limits:
              memory: 48Mi
