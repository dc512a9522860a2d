apiVersion: v1
kind: Service
metadata:
  name: stock
spec:
  type: ExternalName
  externalName: 10.96.0.83
