apiVersion: v1
kind: Secret
metadata:
  name: tallies-auth
stringData:
  password: made-up-password
