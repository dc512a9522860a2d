apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: vat-agent
spec:
  selector:
    matchLabels:
      name: vat-agent
  template:
    metadata:
      labels:
        name: vat-agent
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: agent
        image: python:3.12-slim
        command: ["python3", "-u", "/opt/agent/vat_agent.py"]
        args:
        - --site=north-shed
        - --interval
        - "5"
        - --keep-days 14
        - --verbose
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: code
          mountPath: /opt/agent
      volumes:
      - name: code
        configMap:
          name: vat-agent-code
