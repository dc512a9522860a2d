apiVersion: apps/v1
kind: Deployment
metadata:
  name: panel
spec:
  selector:
    matchLabels:
      app: panel
  template:
    metadata:
      labels:
        app: panel
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: nginx
          image: nginx:1.27
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /aspects
              port: http
            periodSeconds: 3
          resources:
            requests:
              cpu: 5m
              memory: 12Mi
          volumeMounts:
            - name: conf
              mountPath: /etc/nginx/conf.d
      volumes:
        - name: conf
          configMap:
            name: panel-nginx
---
apiVersion: v1
kind: Service
metadata:
  name: panel
spec:
  selector:
    app: panel
  ports:
    - port: 80
      targetPort: http
