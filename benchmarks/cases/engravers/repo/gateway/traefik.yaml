apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  labels:
    app: gateway
spec:
  replicas: 1
  selector:
    matchLabels:
      app: gateway
  template:
    metadata:
      labels:
        app: gateway
    spec:
      containers:
        - name: traefik
          image: traefik:v2.11
          args:
            - --entrypoints.web.address=:8000
            - --ping.entrypoint=web
            - --providers.file.filename=/config/routes.yml
            - --accesslog=true
            - --global.checknewversion=false
          ports:
            - containerPort: 8000
          readinessProbe:
            httpGet:
              path: /ping
              port: 8000
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 192Mi
          volumeMounts:
            - name: routes
              mountPath: /config
      volumes:
        - name: routes
          configMap:
            name: gateway-routes
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector:
    app: gateway
  ports:
    - name: web
      port: 8000
      targetPort: 8000
