apiVersion: apps/v1
kind: Deployment
metadata:
  name: inspections-server
spec:
  selector:
    matchLabels:
      app: inspections
      role: server
  template:
    metadata:
      labels:
        app: inspections
        role: server
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: server
        image: busybox:1.37
        command:
        - sh
        - -c
        - mkdir /tmp/api; echo '{"piers_due":[3,7]}' > /tmp/api/due; exec httpd -f -p 8080 -h /tmp/api
        ports:
        - containerPort: 8080
        readinessProbe:
          tcpSocket:
            port: 8080
          periodSeconds: 2
        resources:
          requests: {cpu: 5m, memory: 8Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: inspections
spec:
  selector:
    app: inspections
  ports:
  - port: 8080
