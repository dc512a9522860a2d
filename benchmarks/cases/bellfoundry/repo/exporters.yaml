apiVersion: apps/v1
kind: Deployment
metadata:
  name: furnace-exporter
spec:
  replicas: 1
  selector:
    matchLabels:
      app: furnace-exporter
  template:
    metadata:
      labels:
        app: furnace-exporter
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: furnace-exporter
          image: python:3.11-slim
          command: [python, -u, /app/furnace.py]
          env:
            - name: THERMOCOUPLES
              value: "6"
          ports:
            - containerPort: 9100
          readinessProbe:
            tcpSocket:
              port: 9100
            periodSeconds: 3
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: code
              mountPath: /app
      volumes:
        - name: code
          configMap:
            name: metrics-release
---
apiVersion: v1
kind: Service
metadata:
  name: furnace-exporter
spec:
  selector:
    app: furnace-exporter
  ports:
    - port: 9100
      targetPort: 9100
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: moulds
spec:
  replicas: 1
  selector:
    matchLabels:
      app: moulds
  template:
    metadata:
      labels:
        app: moulds
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: moulds
          image: busybox:1.36
          command: [sh, -c]
          args:
            - |
              mkdir -p /tmp/www
              echo 'moulds_drying 4' > /tmp/www/metrics
              exec httpd -f -p 9100 -h /tmp/www
          ports:
            - containerPort: 9100
          readinessProbe:
            tcpSocket:
              port: 9100
            periodSeconds: 3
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
  name: moulds
spec:
  selector:
    app: moulds
  ports:
    - port: 9100
      targetPort: 9100
