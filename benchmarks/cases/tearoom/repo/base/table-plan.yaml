apiVersion: apps/v1
kind: Deployment
metadata:
  name: table-plan
spec:
  replicas: 1
  selector:
    matchLabels:
      app: table-plan
  template:
    metadata:
      labels:
        app: table-plan
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 2
          resources:
            requests:
              cpu: 5m
              memory: 16Mi
            limits:
              memory: 96Mi
          volumeMounts:
            - name: code
              mountPath: /app
            - name: settings
              mountPath: /etc/table-plan
      volumes:
        - name: code
          secret:
            secretName: table-plan-code
        - name: settings
          configMap:
            name: table-plan
---
apiVersion: v1
kind: Service
metadata:
  name: table-plan
spec:
  selector:
    app: table-plan
  ports:
    - port: 80
      targetPort: 8080
