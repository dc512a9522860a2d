apiVersion: apps/v1
kind: Deployment
metadata:
  name: cask-store
spec:
  replicas: 1
  selector:
    matchLabels:
      app: cask-store
  template:
    metadata:
      labels:
        app: cask-store
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: redis
          image: redis:7.0
          command:
            - redis-server
            - --protected-mode
            - "no"
            - --maxmemory
            - $(MEMORY_BUDGET)
            - --maxmemory-policy
            - noeviction
          env:
            - name: MEMORY_BUDGET
              valueFrom:
                resourceFieldRef:
                  resource: requests.memory
                  divisor: 1Mi
          ports:
            - containerPort: 6379
          readinessProbe:
            tcpSocket:
              port: 6379
            periodSeconds: 2
          resources:
            requests:
              cpu: 5m
              memory: 48Mi
            limits:
              memory: 96Mi
---
apiVersion: v1
kind: Service
metadata:
  name: cask-store
spec:
  selector:
    app: cask-store
  ports:
    - port: 6379
      targetPort: 6379
