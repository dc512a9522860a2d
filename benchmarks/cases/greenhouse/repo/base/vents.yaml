apiVersion: apps/v1
kind: Deployment
metadata:
  name: vents
spec:
  selector:
    matchLabels:
      app: vents
  template:
    metadata:
      labels:
        app: vents
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: controller
        image: busybox:1.35
        command: [httpd, -f, -p, "7070", -h, /etc/vents]
        readinessProbe:
          httpGet:
            path: /setpoints.ini
            port: 7070
          periodSeconds: 3
        resources:
          requests:
            cpu: 5m
            memory: 8Mi
        volumeMounts:
        - name: setpoints
          mountPath: /etc/vents
      volumes:
      - name: setpoints
        configMap:
          name: setpoints  # each site supplies its own
---
apiVersion: v1
kind: Service
metadata:
  name: vents
spec:
  selector:
    app: vents
  ports:
  - port: 7070
