apiVersion: apps/v1
kind: Deployment
metadata:
  name: plate-solver
spec:
  strategy:
    type: Recreate  # one card
  selector:
    matchLabels:
      app: plate-solver
  template:
    metadata:
      labels:
        app: plate-solver
    spec:
      tolerations:
      - key: nvidia.com/gpu
        operator: Exists
        effect: NoSchedule
      containers:
      - name: solver
        image: python:3.12
        command:
        - python3
        - -uc
        - |
          import http.server, os
          if not os.path.exists("/dev/nvidia0"):
              raise RuntimeError("No CUDA GPUs are available")
          http.server.test(http.server.SimpleHTTPRequestHandler, port=7000)
        readinessProbe:
          tcpSocket:
            port: 7000
        resources:
          requests:
            cpu: 20m
            memory: 32Mi
          limits:
            memory: 128Mi
            nvidia.com/gpu: 1
