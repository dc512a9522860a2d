apiVersion: apps/v1
kind: Deployment
metadata:
  name: duty-filer
spec:
  replicas: 1
  selector:
    matchLabels:
      app: duty-filer
  template:
    metadata:
      labels:
        app: duty-filer
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: duty-filer
          image: python:3.11-slim
          command: [python, -u, /app/filer.py]
          env:
            - name: GATEWAY
              value: {{ .Values.gateway | quote }}
            - name: PREMISES_ID
              value: {{ .Values.premisesId | quote }}
            - name: INTERVAL
              value: {{ .Values.intervalSeconds | quote }}
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: code
              mountPath: /app
      volumes:
        - name: code
          configMap:
            name: excise-release
