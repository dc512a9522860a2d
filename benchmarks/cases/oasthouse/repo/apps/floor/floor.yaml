apiVersion: v1
kind: ConfigMap
metadata:
  name: floor-site
data:
  default.conf: |
    server {
      listen 8080;
      location / {
        return 200 "floor 1: 62 C\n";
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: floor
spec:
  replicas: 1
  selector:
    matchLabels:
      app: floor
  template:
    metadata:
      labels:
        app: floor
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: nginx
          image: nginx:1.27
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet:
              path: /
              port: 8080
            periodSeconds: 3
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: site
              mountPath: /etc/nginx/conf.d
      volumes:
        - name: site
          configMap:
            name: floor-site
---
apiVersion: v1
kind: Service
metadata:
  name: floor
spec:
  selector:
    app: floor
  ports:
    - port: 80
      targetPort: 8080
