apiVersion: apps/v1
kind: Deployment
metadata:
  name: mail-relay
  labels:
    app: mail-relay
spec:
  replicas: 1
  selector:
    matchLabels:
      app: mail-relay
  template:
    metadata:
      labels:
        app: mail-relay
    spec:
      containers:
        - name: relay
          image: python:3.11-slim
          command:
            - python
            - -u
            - -W
            - ignore
            - -m
            - smtpd
            - -n
            - -c
            - DebuggingServer
            - 0.0.0.0:25
          ports:
            - containerPort: 25
          readinessProbe:
            tcpSocket:
              port: 25
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 128Mi
---
apiVersion: v1
kind: Service
metadata:
  name: mail-relay
spec:
  selector:
    app: mail-relay
  ports:
    - name: smtp
      port: 25
      targetPort: 25
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rule-evaluator
  labels:
    app: rule-evaluator
spec:
  replicas: 1
  selector:
    matchLabels:
      app: rule-evaluator
  template:
    metadata:
      labels:
        app: rule-evaluator
    spec:
      containers:
        - name: rule-evaluator
          image: busybox:1.36
          command:
            - sh
            - -c
          args:
            - |
              while true; do
                timeout 3 wget -qO /dev/null --header 'Content-Type: application/json' \
                  --post-data '[{"labels":{"alertname":"DryerOverheating","severity":"warning"}}]' \
                  http://alerts:9093/api/v2/alerts && echo "sent 1 firing alert"
                sleep 4
              done
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 64Mi
