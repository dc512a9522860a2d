apiVersion: v1
kind: ConfigMap
metadata:
  name: portal-conf
data:
  site.conf: |
    server {
      listen 8080;
      location = / { return 200 "Maltings portal\n"; }
      location /batches/ {
        set $backend batches;
        proxy_pass http://$backend:8080;
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: portal
spec:
  replicas: 1
  selector:
    matchLabels:
      app: portal
  template:
    metadata:
      labels:
        app: portal
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: nginx
          image: nginx:1.27
          command:
            - sh
            - -c
            - |
              awk '/^nameserver/ { print "resolver " $2 " valid=10s ipv6=off;"; exit }' /etc/resolv.conf > /etc/nginx/conf.d/00-resolver.conf
              cp /etc/portal/site.conf /etc/nginx/conf.d/default.conf
              exec nginx -g 'daemon off;'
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
              mountPath: /etc/portal
      volumes:
        - name: conf
          configMap:
            name: portal-conf
---
apiVersion: v1
kind: Service
metadata:
  name: portal
spec:
  selector:
    app: portal
  ports:
    - port: 80
      targetPort: 8080
