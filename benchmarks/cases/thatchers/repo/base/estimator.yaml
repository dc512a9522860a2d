apiVersion: apps/v1
kind: Deployment
metadata:
  name: estimator
spec:
  replicas: 1
  selector:
    matchLabels:
      app: estimator
  template:
    metadata:
      labels:
        app: estimator
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          envFrom:
            - configMapRef:
                name: estimator-env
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
          configMap:
            name: estimator-code
---
apiVersion: v1
kind: Service
metadata:
  name: estimator
spec:
  selector:
    app: estimator
  ports:
    - port: 80
      targetPort: 8080
