apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    app: web
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: httpd
          image: httpd:2.4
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
              memory: 128Mi
          volumeMounts:
            - name: main
              mountPath: /usr/local/apache2/conf/httpd.conf
              subPath: httpd.conf
            - name: site
              mountPath: /usr/local/apache2/conf/site
            - name: guides
              mountPath: /srv/guides
            - name: rota
              mountPath: /srv/rota
      volumes:
        - name: main
          configMap:
            name: httpd-main
        - name: site
          configMap:
            name: httpd-site
        - name: guides
          configMap:
            name: guides
        - name: rota
          configMap:
            name: rota
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector:
    app: web
  ports:
    - name: http
      port: 8080
      targetPort: 8080
