apiVersion: apps/v1
kind: Deployment
metadata:
  name: bale-board
spec:
  replicas: 1
  selector:
    matchLabels:
      app: bale-board
  template:
    metadata:
      labels:
        app: bale-board
    spec:
      terminationGracePeriodSeconds: 1
      serviceAccountName: bale-board
      automountServiceAccountToken: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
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
            secretName: bale-board-code
---
apiVersion: v1
kind: Service
metadata:
  name: bale-board
spec:
  selector:
    app: bale-board
  ports:
    - port: 80
      targetPort: 8080
