apiVersion: apps/v1
kind: Deployment
metadata:
  name: rides-matcher
spec:
  replicas: 2
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: rides
      app.kubernetes.io/component: matcher
  template:
    metadata:
      labels: *labels
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: matcher
          image: busybox:1.36.1
          command:
            - sh
            - -c
            - while true; do echo "$(date '+%Y/%m/%d %T') matching round finished"; sleep 10; done
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
