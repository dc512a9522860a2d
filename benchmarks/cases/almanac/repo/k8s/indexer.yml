apiVersion: apps/v1
kind: Deployment
metadata:
  name: indexer
spec:
  selector:
    matchLabels:
      app: almanac-indexer
      role: indexer
  template:
    metadata:
      labels:
        app: almanac
        role: indexer
    spec:
      terminationGracePeriodSeconds: 2
      containers:
      - name: indexer
        image: alpine:3.19
        command: ["/bin/sh", "-c"]
        args:
        - |
          while true; do
            if timeout 3 wget -qO /tmp/page http://web/; then
              echo "level=info msg=\"indexed\" bytes=$(wc -c < /tmp/page)"
            fi
            sleep 4
          done
        resources:
          requests:
            cpu: 5m
            memory: 8Mi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: indexer
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: almanac
      role: indexer
