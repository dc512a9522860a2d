apiVersion: v1
kind: ConfigMap
metadata:
  name: guides
data:
  oaks.txt: |
    The oak walk takes 40 minutes.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rota
data:
  week.txt: |
    Gate duty: team B
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: link-checker
  labels:
    app: link-checker
spec:
  replicas: 1
  selector:
    matchLabels:
      app: link-checker
  template:
    metadata:
      labels:
        app: link-checker
    spec:
      containers:
        - name: link-checker
          image: busybox:1.36
          command:
            - sh
            - -c
          args:
            - |
              while true; do
                for page in / /guides/oaks.txt; do
                  echo "$page: $(timeout 3 wget -qO /dev/null http://web:8080$page 2>&1 && echo ok)"
                done
                sleep 5
              done
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 64Mi
