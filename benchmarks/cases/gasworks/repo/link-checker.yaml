apiVersion: apps/v1
kind: Deployment
metadata:
  name: link-checker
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
      terminationGracePeriodSeconds: 2
      containers:
        - name: link-checker
          image: curlimages/curl:8.10.1
          command: [sh, -c]
          args:
            - |
              while sleep 4; do
                for path in / /safety /safety/; do
                  curl -sSL -m 3 -o /dev/null -w "$path: status %{http_code}, ended at %{url_effective}\n" "http://handbook$path" 2>&1
                done
              done
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
