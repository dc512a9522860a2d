---
apiVersion: v1
kind: Service
metadata:
  name: berths
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: berths
  ports:
    - name: http
      port: 9011
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: berths
spec:
  serviceName: berths
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: berths
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berths
    spec:
      terminationGracePeriodSeconds: 2
      initContainers:
        - name: wait-for-store
          image: alpine:3.20
          command:
            - /bin/bash
            - -c
            - |
              until timeout 2 nc berth-store 6379 -e true; do
                echo "berth-store is not accepting connections yet"
                sleep 2
              done
      containers:
        - name: berths
          image: redis:7-alpine
          command:
            - /bin/sh
            - -ec
            - |
              redis-cli -h berth-store setnx berths:free 42
              mkdir -p /tmp/api
              echo "{\"free\": $(redis-cli -h berth-store get berths:free)}" > /tmp/api/status
              exec httpd -f -p 9011 -h /tmp/api
          readinessProbe:
            httpGet:
              path: /status
              port: 9011
            periodSeconds: 3
          resources:
            requests:
              cpu: 5m
              memory: 12Mi
