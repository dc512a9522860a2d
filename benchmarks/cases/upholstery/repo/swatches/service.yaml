apiVersion: v1
kind: Service
metadata:
  name: swatches
spec:
  selector: {app: swatches}
  ports:
    - {name: http, port: 80, targetPort: http}
