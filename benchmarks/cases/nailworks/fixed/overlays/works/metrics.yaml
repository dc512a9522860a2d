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
            - --listen=:8080
            - --gauges=/etc/gauges/gauges.csv
            - --metrics-listen=:9090
