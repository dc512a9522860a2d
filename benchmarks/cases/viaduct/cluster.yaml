apiVersion: apps/v1
kind: Deployment
metadata:
  name: uptime
  labels: {team: monitoring}
spec:
  selector:
    matchLabels: {app: uptime}
  template:
    metadata:
      labels: {app: uptime}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: poll
        image: busybox:1.37
        command: [sh, -c, "sleep 8; while true; do timeout 3 wget -qO /dev/null http://edge/api/due && echo ok; sleep 1; done"]
