apiVersion: batch/v1
kind: Job
metadata:
  name: seed-colours
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
      - name: seed
        image: redis:7.2
        command:
        - sh
        - -c
        - |
          until timeout 2 redis-cli -h cache sadd colours moss heather ochre; do sleep 2; done
          echo "Seeded 3 colours"
---
apiVersion: batch/v1
kind: Job
metadata:
  name: smoke-test
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
      - name: curl
        image: curlimages/curl:8.10.1
        args: [-fsS, -m, "3", --retry, "20", --retry-delay, "2", --retry-all-errors, "http://shop/"]
