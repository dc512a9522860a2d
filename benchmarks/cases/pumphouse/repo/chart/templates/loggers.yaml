apiVersion: v1
kind: Service
metadata:
  name: {{ .Values.headless.name }}
spec:
  clusterIP: None
  selector:
    app: logger
  ports:
    - port: 8080
      targetPort: 8080
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: logger
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ .Values.statefulSet.serviceName }}
  podManagementPolicy: {{ .Values.statefulSet.podManagementPolicy }}
  selector:
    matchLabels:
      app: logger
  template:
    metadata:
      labels:
        app: logger
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: logger
          image: busybox:1.36
          command: [sh, -c]
          args:
            - |
              mkdir -p /tmp/www
              echo "$HOSTNAME: 2.4 m" > /tmp/www/level
              exec httpd -f -p 8080 -h /tmp/www
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 3
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
