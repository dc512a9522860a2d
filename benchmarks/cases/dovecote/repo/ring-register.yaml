apiVersion: v1
kind: ConfigMap
metadata:
  name: ring-register
data:
  register.ini: |
    [DEFAULT]
    base = /var/lib/rings

    [loft]
    name = North loft

    [export]
    directory = %(base)s/exports
    filename = rings-%Y-%m-%d.csv
    delimiter = ,
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ring-register
spec:
  replicas: 1
  selector:
    matchLabels:
      app: ring-register
  template:
    metadata:
      labels:
        app: ring-register
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: python:3.11-slim
          command: [python, -u, /app/main.py]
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
            - name: code
              mountPath: /app
            - name: settings
              mountPath: /etc/rings
            - name: data
              mountPath: /var/lib/rings
      volumes:
        - name: code
          secret:
            secretName: ring-register-code
        - name: settings
          configMap:
            name: ring-register
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: ring-register
spec:
  selector:
    app: ring-register
  ports:
    - port: 80
      targetPort: 8080
