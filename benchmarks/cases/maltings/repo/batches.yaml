apiVersion: v1
kind: ConfigMap
metadata:
  name: batches-conf
data:
  default.conf: |
    server {
      listen 8080;
      location / { return 200 "batch 71 is germinating\n"; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: batches
spec:
  replicas: 1
  selector:
    matchLabels:
      app: batches
  template:
    metadata:
      labels:
        app: batches
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: nginx
          image: nginx:1.27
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
            - name: conf
              mountPath: /etc/nginx/conf.d
      volumes:
        - name: conf
          configMap:
            name: batches-conf
---
apiVersion: v1
kind: Service
metadata:
  name: batches
spec:
  selector:
    app: batches
  ports:
    - port: 8080
      targetPort: 8080
