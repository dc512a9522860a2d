apiVersion: v1
kind: ConfigMap
metadata:
  name: fixtures
data:
  saturday: "Otters v Herons, 19:30"
---
apiVersion: v1
kind: Service
metadata:
  name: match-feed
spec:
  selector:
    app: match-feed
  ports:
    - port: 8090
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: match-feed
spec:
  selector:
    matchLabels:
      app: match-feed
  template:
    metadata:
      labels:
        app: match-feed
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: feed
          image: busybox:1.36
          command: ["sh", "-c", "mkdir /tmp/f; echo 'period 2, 3-1' > /tmp/f/live; exec httpd -f -p 8090 -h /tmp/f"]
          resources:
            requests: {cpu: 5m, memory: 8Mi}
