apiVersion: apps/v1
kind: Deployment
metadata:
  name: press-monitor
spec:
  replicas: 1
  selector:
    matchLabels:
      app: press-monitor
  template:
    metadata:
      labels:
        app: press-monitor
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: press-monitor
          image: busybox:1.36
          command: [sh, -c]
          args:
            - |
              mkdir -p /tmp/www /tmp/stats
              echo 'press 2 running' > /tmp/www/index.html
              echo 'press_bar 180' > /tmp/stats/metrics
              httpd -p 9102 -h /tmp/stats
              exec httpd -f -p 8080 -h /tmp/www
          ports:
            - name: http
              containerPort: 8080
            - name: pressure-metrics
              containerPort: 9102
          readinessProbe:
            httpGet:
              path: /
              port: http
            periodSeconds: 3
          livenessProbe:
            httpGet:
              path: /metrics
              port: pressure-metrics
            periodSeconds: 5
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
---
apiVersion: v1
kind: Service
metadata:
  name: press-monitor
spec:
  selector:
    app: press-monitor
  ports:
    - name: http
      port: 80
      targetPort: http
    - name: metrics
      port: 9102
      targetPort: pressure-metrics
