apiVersion: apps/v1
kind: Deployment
metadata:
  name: plate-index
spec:
  replicas: 1
  selector:
    matchLabels:
      app: plate-index
  template:
    metadata:
      labels:
        app: plate-index
    spec:
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
          workingDir: /app
          env:
            - name: DATABASE_URL
              value: sqlite:////var/lib/plates/index.db
            - name: PAGE_SIZE
              value: "50"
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
            - name: data
              mountPath: /var/lib/plates
      volumes:
        - name: code
          configMap:
            name: plate-index-code
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: plate-index
spec:
  selector:
    app: plate-index
  ports:
    - port: 80
      targetPort: 8080
