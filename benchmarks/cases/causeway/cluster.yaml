apiVersion: v1
kind: ConfigMap
metadata:
  name: timetable
data:
  default.conf: |
    server {
      listen 8080;
      location / { return 200 "safe to cross 09:10 to 15:45\n"; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: timetable
  labels:
    app: timetable
spec:
  replicas: 1
  selector:
    matchLabels:
      app: timetable
  template:
    metadata:
      labels:
        app: timetable
    spec:
      containers:
        - name: nginx
          image: nginx:1.27
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: conf
              mountPath: /etc/nginx/conf.d
      volumes:
        - name: conf
          configMap:
            name: timetable
---
apiVersion: v1
kind: Service
metadata:
  name: timetable
spec:
  selector:
    app: timetable
  ports:
    - name: http
      port: 8080
      targetPort: 8080
