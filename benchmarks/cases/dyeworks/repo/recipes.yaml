apiVersion: apps/v1
kind: Deployment
metadata:
  name: recipes
spec:
  replicas: 1
  selector:
    matchLabels:
      app: recipes
  template:
    metadata:
      labels:
        app: recipes
    spec:
      initContainers:
        - name: fetch-key
          image: python:3.11-slim
          command: [python, -u, /app/agent.py]
          env:
            - name: VAULT_ADDR
              value: http://vault:8200
            - name: VAULT_ROLE
              value: recipes
            - name: SECRET_PATH
              value: secret/data/dyeworks/recipes
          volumeMounts:
            - name: secrets
              mountPath: /secrets
            - name: agent
              mountPath: /app
      terminationGracePeriodSeconds: 2
      containers:
        - name: recipes
          image: busybox:1.36
          command: [sh, -c]
          args:
            - |
              test -s /secrets/recipe-key || { echo "no recipe key"; exit 1; }
              mkdir -p /tmp/www; echo "41 recipes" > /tmp/www/index.html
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
          volumeMounts:
            - name: secrets
              mountPath: /secrets
      volumes:
        - name: secrets
          emptyDir:
            medium: Memory
        - name: agent
          configMap:
            name: vault-release
---
apiVersion: v1
kind: Service
metadata:
  name: recipes
spec:
  selector:
    app: recipes
  ports:
    - port: 80
      targetPort: 8080
