apiVersion: v1
kind: Secret
metadata:
  name: queue-auth
stringData:
  password: example-only-wick
