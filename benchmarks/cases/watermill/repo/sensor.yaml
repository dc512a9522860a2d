apiVersion: apps/v1
kind: Deployment
metadata:
  name: wheel-sensor
spec:
  selector:
    matchLabels:
      app: wheel-sensor
  template:
    metadata:
      labels:
        app: wheel-sensor
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: sensor
          image: python:3.11
          env:
            - name: STATSD_HOST
              value: collector
          command:
            - python3
            - -uc
            - |
              import os, socket, time
              while True:
                  time.sleep(3)
                  with socket.socket(type=socket.SOCK_DGRAM) as s:
                      try:
                          s.sendto(b"wheel_rpm:7|g", (os.environ["STATSD_HOST"], 8125))
                          print("INFO:sensor:sent wheel_rpm=7")
                      except OSError as error:
                          print("WARNING:sensor:", error)
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
