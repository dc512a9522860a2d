apiVersion: v1
kind: Secret
metadata:
  name: baskets-auth
stringData:
  password: example-only-quiver
