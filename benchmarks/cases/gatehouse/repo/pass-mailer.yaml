apiVersion: apps/v1
kind: Deployment
metadata:
  name: pass-mailer
spec:
  replicas: 1
  selector:
    matchLabels:
      app: pass-mailer
  template:
    metadata:
      labels:
        app: pass-mailer
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          env:
            - name: SMTP_HOST
              value: mail-relay
            - name: SMTP_PORT
              value: "2525"
            - name: MAIL_FROM
              value: passes@gatehouse.example
            - name: MAIL_COPY_TO
              value: desk@gatehouse.example
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
            limits:
              memory: 96Mi
          volumeMounts:
            - name: code
              mountPath: /app
      volumes:
        - name: code
          secret:
            secretName: pass-mailer-code
