apiVersion: apps/v1
kind: Deployment
metadata:
  name: swatches
spec:
  selector:
    matchLabels: {app: swatches}
  template:
    metadata:
      labels: {app: swatches}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: python:3.12-slim
          command: [python3, -u, /code/serve.py]
          env:
            - name: DEBUG
              value: "false"
            - name: ALLOWED_HOSTS
              value: swatches.example.org,localhost
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet:
              path: /health/
              port: http
              httpHeaders:
                - {name: Host, value: swatches.example.org}
            periodSeconds: 3
            timeoutSeconds: 2
          resources:
            requests: {cpu: 10m, memory: 24Mi}
          volumeMounts:
            - {name: code, mountPath: /code}
      volumes:
        - name: code
          configMap: {name: swatches-build-412}
