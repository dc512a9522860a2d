apiVersion: v1
kind: Secret
metadata:
  name: assay-db-login
stringData:
  password: example-only-carat
