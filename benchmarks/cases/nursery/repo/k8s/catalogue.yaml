kind: Deployment
apiVersion: apps/v1
metadata:
  name: plants
  labels:
    app.kubernetes.io/name: plants
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: plants
  template:
    metadata:
      labels:
        app.kubernetes.io/name: plants
    spec:
      containers:
      - name: web
        image: nginx:1.27-alpine
        ports:
        - name: http
          containerPort: 80
        resources:
          requests: {cpu: 5m, memory: 12Mi}
          limits: {memory: 48Mi}
        volumeMounts:
        - name: nginx-temp
          mountPath: /var/lib/nginx
        - name: catalogue-data
          mountPath: /usr/share/nginx/html
          readOnly: true
      volumes:
      - name: nginx-temp
        emptyDir:
          sizeLimit: 20Mi
      - name: catalogue
        configMap:
          name: plants-pages
---
kind: Service
apiVersion: v1
metadata:
  name: plants
spec:
  selector:
    app.kubernetes.io/name: plants
  ports:
  - name: http
    port: 80
    targetPort: http
