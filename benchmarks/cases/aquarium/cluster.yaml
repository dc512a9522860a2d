apiVersion: apps/v1
kind: Deployment
metadata:
  name: uptime
  labels: {team: observability}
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
        image: curlimages/curl:8.10.1
        command: [sh, -c, 'while sleep 4; do curl -sS -m 3 -o /dev/null -w "GET %{url} %{http_code}\n" http://status-page/api/tanks; done']
