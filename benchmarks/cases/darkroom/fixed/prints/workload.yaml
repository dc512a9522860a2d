apiVersion: apps/v1
kind: Deployment
metadata:
  name: prints
spec:
  selector:
    matchLabels:
      app: prints
  template:
    metadata:
      labels:
        app: prints
    spec:
      terminationGracePeriodSeconds: 1
      automountServiceAccountToken: false
      containers:
      - name: web
        image: python:3.12
        command: [python3, -u, /code/serve.py]
        env:
        - name: DEBUG
          value: "False"
        - name: ALLOWED_HOSTS
          value: "prints.darkroom.example,prints"
        ports:
        - name: http
          containerPort: 8000
        readinessProbe:
          httpGet:
            path: /healthz/
            port: http
            httpHeaders:
            - name: Host
              value: prints.darkroom.example
          periodSeconds: 3
        resources:
          requests: {cpu: 5m, memory: 16Mi}
        volumeMounts:
        - {name: code, mountPath: /code}
      volumes:
      - name: code
        configMap: {name: prints-app}
---
apiVersion: v1
kind: Service
metadata:
  name: prints
spec:
  selector:
    app: prints
  ports:
  - port: 80
    targetPort: http
