apiVersion: v1
kind: ConfigMap
metadata:
  name: landing-page
data:
  index.html: |
    <h1>Order desk</h1>
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orderdesk
  labels:
    app: orderdesk
spec:
  replicas: 1
  selector:
    matchLabels:
      app: orderdesk
  template:
    metadata:
      labels:
        app: orderdesk
    spec:
      containers:
        - name: tomcat
          image: tomcat:10.1-jre17
          envFrom:
            - configMapRef:
                name: orderdesk
          ports:
            - containerPort: 8080
          readinessProbe:
            httpGet:
              path: /
              port: 8080
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 384Mi
          volumeMounts:
            - name: page
              mountPath: /usr/local/tomcat/webapps/ROOT/index.html
              subPath: index.html
      volumes:
        - name: page
          configMap:
            name: landing-page
---
apiVersion: v1
kind: Service
metadata:
  name: orderdesk
spec:
  selector:
    app: orderdesk
  ports:
    - name: http
      port: 8080
      targetPort: 8080
