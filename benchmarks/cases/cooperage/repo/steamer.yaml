apiVersion: apps/v1
kind: Deployment
metadata:
  name: steamer
spec:
  replicas: 1
  selector:
    matchLabels:
      app: steamer
  template:
    metadata:
      labels:
        app: steamer
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: steamer
          image: busybox:1.36
          command: [sh, -c]
          args:
            - |
              while true; do echo "staves steamed: 32"; sleep 10; done
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
