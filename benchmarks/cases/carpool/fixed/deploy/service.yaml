apiVersion: v1
kind: Service
metadata:
  name: rides
  labels:
    app.kubernetes.io/name: rides
spec:
  selector:
    app.kubernetes.io/name: rides
    app.kubernetes.io/component: api
  ports:
    - name: http
      port: 80
      targetPort: 8080
