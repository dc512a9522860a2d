apiVersion: v1
kind: Service
metadata:
  name: atlas
spec:
  selector:
    app: atlas
  ports:
    - port: 80
      targetPort: 8080
