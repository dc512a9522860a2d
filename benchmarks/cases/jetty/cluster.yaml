apiVersion: v1
kind: Secret
metadata:
  name: gauge-login
stringData:
  password: made-up-password
