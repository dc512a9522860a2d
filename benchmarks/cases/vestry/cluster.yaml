apiVersion: v1
kind: Secret
metadata:
  name: store-auth
stringData:
  password: made-up-password
