apiVersion: v1
kind: Secret
metadata:
  name: batches-db
stringData:
  password: example-only-rennet
