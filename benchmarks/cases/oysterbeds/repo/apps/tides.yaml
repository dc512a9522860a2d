apiVersion: v1
kind: ConfigMap
metadata:
  name: tide-tables
data:
  today.csv: |
    time,height_m
    04:12,0.6
    10:31,4.9
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tides
spec:
  selector:
    matchLabels:
      app: tides
  template:
    metadata:
      labels:
        app: tides
    spec:
      terminationGracePeriodSeconds: 2
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: server
          image: python:3.12-slim
          command: ["python3", "-u", "-m", "http.server", "8080", "--directory", "/tables"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 3
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
          volumeMounts:
            - name: tables
              mountPath: /tables
      volumes:
        - name: tables
          configMap:
            name: tide-tables
---
apiVersion: v1
kind: Service
metadata:
  name: tides
spec:
  selector:
    app: tides
  ports:
    - port: 8080
