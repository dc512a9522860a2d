apiVersion: apps/v1
kind: Deployment
metadata:
  name: pose-scorer
spec:
  strategy:
    type: Recreate  # there is one card
  selector:
    matchLabels:
      app: pose-scorer
  template:
    metadata:
      labels:
        app: pose-scorer
    spec:
      tolerations:
        - key: nvidia.com/gpu
          operator: Exists
          effect: NoSchedule
      containers:
        - name: scorer
          image: python:3.11-slim
          command:
            - python3
            - -uc
            - |
              import glob, http.server
              if not glob.glob("/dev/nvidia[0-9]*"):
                  raise RuntimeError("No CUDA GPUs are available")
              http.server.test(http.server.SimpleHTTPRequestHandler, port=8500)
          readinessProbe:
            tcpSocket:
              port: 8500
          resources:
            requests:
              cpu: 25m
              memory: 48Mi
            limits:
              memory: 96Mi
              nvidia.com/gpu: 1
---
apiVersion: v1
kind: Service
metadata:
  name: pose-scorer
spec:
  selector:
    app: pose-scorer
  ports:
    - port: 8500
