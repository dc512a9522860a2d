apiVersion: v1
kind: Service
metadata:
  name: collector
spec:
  selector:
    app: collector
  ports:
    - name: statsd
      port: 8125
      targetPort: 8125
      protocol: UDP
    - name: http
      port: 9273
      targetPort: 9273
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: collector
data:
  collect.py: |
    import os, socket, subprocess, time

    def log(text):
        print(time.strftime("%Y-%m-%dT%H:%M:%SZ"), text, flush=True)

    os.makedirs("/tmp/out", exist_ok=True)
    open("/tmp/out/metrics", "w").close()
    sock = socket.socket(type=socket.SOCK_DGRAM)
    sock.bind(("", 8125))
    sock.settimeout(10)
    subprocess.Popen(["httpd", "-f", "-p", "9273", "-h", "/tmp/out"])
    log('I! [inputs.statsd] UDP listening on "0.0.0.0:8125"')
    log("I! [outputs.prometheus_client] Listening on http://0.0.0.0:9273/metrics")
    while True:
        try:
            name, value = sock.recv(512).decode().split("|")[0].split(":")
        except TimeoutError:
            log("D! [outputs.prometheus_client] Buffer fullness: 0 / 10000 metrics")
            continue
        with open("/tmp/out/metrics", "w") as out:
            print(name, value, file=out)
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: collector
spec:
  selector:
    matchLabels:
      app: collector
  template:
    metadata:
      labels:
        app: collector
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: collector
          image: python:3.11
          command: [python3, /etc/collector/collect.py]
          ports:
            - containerPort: 8125
              protocol: UDP
            - containerPort: 9273
          readinessProbe:
            httpGet:
              path: /metrics
              port: 9273
            periodSeconds: 3
          resources:
            requests:
              cpu: 5m
              memory: 20Mi
          volumeMounts:
            - name: code
              mountPath: /etc/collector
      volumes:
        - name: code
          configMap:
            name: collector
