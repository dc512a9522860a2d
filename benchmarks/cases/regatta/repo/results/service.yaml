apiVersion: v1
kind: Service
metadata:
  name: results
spec:
  clusterIP: None
  selector:
    app: results
  ports:
  - port: 6379
