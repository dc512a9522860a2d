apiVersion: v1
kind: Service
metadata:
  name: plate-solver
spec:
  selector:
    app: plate-solver
  ports:
  - port: 7000
