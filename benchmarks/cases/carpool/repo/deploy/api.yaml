apiVersion: apps/v1
kind: Deployment
metadata:
  name: rides-api
spec:
  replicas: 1
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: rides
      app.kubernetes.io/component: api
  template:
    metadata:
      labels: *labels
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: api
          image: busybox:1.36.1
          command:
            - sh
            - -c
            - mkdir -p /tmp/r/v1 && echo '{"seats":3}' > /tmp/r/v1/offers && exec httpd -f -v -p 8080 -h /tmp/r
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: http
            periodSeconds: 3
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
