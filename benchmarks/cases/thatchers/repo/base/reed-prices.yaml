apiVersion: v1
kind: ConfigMap
metadata:
  name: reed-prices-conf
data:
  default.conf: |
    server {
      listen 8080;
      location = /norfolk { return 200 "water reed 4.10\n"; }
      location = /devon { return 200 "wheat reed 5.25\n"; }
      location / { return 404; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reed-prices
spec:
  replicas: 1
  selector:
    matchLabels:
      app: reed-prices
  template:
    metadata:
      labels:
        app: reed-prices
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
            name: reed-prices-conf
---
apiVersion: v1
kind: Service
metadata:
  name: reed-prices
spec:
  selector:
    app: reed-prices
  ports:
    - port: 8080
      targetPort: 8080
