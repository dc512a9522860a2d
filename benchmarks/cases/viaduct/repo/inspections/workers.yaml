apiVersion: apps/v1
kind: Deployment
metadata:
  name: inspections-worker
spec:
  replicas: 2
  selector:
    matchLabels:
      app: inspections
      role: worker
  template:
    metadata:
      labels:
        app: inspections
        role: worker
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: worker
        image: busybox:1.37
        command:
        - sh
        - -c
        - while true; do echo "time=$(date -u +%FT%TZ) level=INFO msg=\"queue empty\" queue=photos"; sleep 10; done
        resources:
          requests: {cpu: 5m, memory: 8Mi}
