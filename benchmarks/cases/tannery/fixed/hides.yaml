apiVersion: v1
kind: Service
metadata:
  name: hides
spec:
  selector:
    app: hides
  ports:
  - name: web
    port: 80
    targetPort: web
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hides
spec:
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: hides
  template:
    metadata:
      labels:
        app: hides
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: python:3.12
        command: ["sh", "/app/entrypoint.sh"]
        env:
        - name: HIDES_TITLE
          value: Stock book
        - name: TZ
          value: Europe/Rome
        ports:
        - name: web
          containerPort: 8000
        readinessProbe:
          httpGet:
            path: /
            port: web
          periodSeconds: 3
        resources:
          requests:
            cpu: 10m
            memory: 24Mi
        volumeMounts:
        - name: release
          mountPath: /app
      volumes:
      - name: release
        configMap:
          name: hides-0.22.1
