apiVersion: apps/v1
kind: Deployment
metadata:
  name: gate
spec:
  selector:
    matchLabels:
      app: gate
  template:
    metadata:
      labels:
        app: gate
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: gate
        image: busybox:1.36
        command: [sh, -c, 'mkdir /tmp/w; echo "$STAND lanes=$LANES" > /tmp/w/status; exec httpd -f -v -p 8080 -h /tmp/w']
        envFrom:
        - configMapRef:
            name: gate-settings
        readinessProbe:
          httpGet:
            path: /status
            port: 8080
          periodSeconds: 3
        resources:
          requests:
            cpu: 5m
            memory: 8Mi
