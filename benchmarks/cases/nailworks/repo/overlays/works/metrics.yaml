apiVersion: apps/v1
kind: Deployment
metadata:
  name: gauges
spec:
  template:
    spec:
      containers:
        - name: gauges
          args:
            - --metrics-listen=:9090
