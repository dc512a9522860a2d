apiVersion: v1
kind: ConfigMap
metadata:
  name: programme-env
data:
  OIDC_ISSUER: https://id.council.example/realms/parks
  OIDC_AUDIENCE: programme
  OIDC_LEEWAY_SECONDS: "30"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: programme
spec:
  replicas: 1
  selector:
    matchLabels:
      app: programme
  template:
    metadata:
      labels:
        app: programme
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          env:
            - name: SIGNING_KEY
              valueFrom:
                secretKeyRef:
                  name: token-signing
                  key: key
          envFrom:
            - configMapRef:
                name: programme-env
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
            secretName: programme-code
---
apiVersion: v1
kind: Service
metadata:
  name: programme
spec:
  selector:
    app: programme
  ports:
    - port: 80
      targetPort: 8080
