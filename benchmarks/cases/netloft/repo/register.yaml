apiVersion: v1
kind: ConfigMap
metadata:
  name: register-conf
data:
  default.conf: |
    server {
      listen 8080;
      location / { return 200 "7 nets waiting\n"; }
    }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: register
spec:
  serviceName: register
  replicas: 1
  selector:
    matchLabels:
      app: register
  template:
    metadata:
      labels:
        app: register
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
            name: register-conf
---
apiVersion: v1
kind: Service
metadata:
  name: register
spec:
  clusterIP: None
  selector:
    app: register
  ports:
    - port: 80
      targetPort: 8080
