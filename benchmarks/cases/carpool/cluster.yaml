apiVersion: apps/v1
kind: Deployment
metadata:
  name: mobile-bff
  labels: {team: mobile}
spec:
  selector:
    matchLabels: {app: mobile-bff}
  template:
    metadata:
      labels: {app: mobile-bff}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: bff
        image: curlimages/curl:8.10.1
        command:
        - sh
        - -c
        - |
          sleep 8
          while sleep 1; do
            if out=$(curl -fsS -m 2 http://rides/v1/offers 2>&1); then
              echo "time=$(date +%FT%TZ) level=INFO msg=\"offers refreshed\" status=200"
            else
              echo "time=$(date +%FT%TZ) level=ERROR msg=\"offers refresh failed\" err=\"$out\""
            fi
          done
