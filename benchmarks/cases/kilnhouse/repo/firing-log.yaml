apiVersion: apps/v1
kind: Deployment
metadata:
  name: firing-log
spec:
  replicas: 1
  selector:
    matchLabels:
      app: firing-log
  template:
    metadata:
      labels:
        app: firing-log
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          env:
            - name: KILNS
              value: "4"
            - name: EXPORT_FORMAT
              value: xml
          securityContext:
            readOnlyRootFilesystem: true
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
      volumes:
        - name: code
          secret:
            secretName: firing-log-code
---
apiVersion: v1
kind: Service
metadata:
  name: firing-log
spec:
  selector:
    app: firing-log
  ports:
    - port: 80
      targetPort: 8080
