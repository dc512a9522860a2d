apiVersion: v1
kind: Secret
metadata:
  name: stock-auth
stringData:
  password: made-up-password
