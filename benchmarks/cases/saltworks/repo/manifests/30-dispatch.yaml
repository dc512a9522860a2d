apiVersion: apps/v1
kind: Deployment
metadata:
  name: dispatch
spec:
  selector:
    matchLabels:
      component: dispatch
  template:
    metadata:
      labels:
        component: dispatch
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: worker
          image: redis:7
          envFrom:
            - configMapRef:
                name: dispatch-env
          command: [sh, -c]
          args:
            - |
              echo "> dispatch@3.1.0 start"
              peer=${QUEUE_URL#*://}; peer=${peer%/*}; failures=0
              while [ $failures -lt 5 ]; do
                if reply=$(timeout 3 redis-cli -u "$QUEUE_URL" set "$QUEUE_NAME:worker" up ex 10 2>&1); then
                  failures=0; touch /tmp/connected
                else
                  case $reply in *refused*) code="connect ECONNREFUSED";; *) code="getaddrinfo ENOTFOUND";; esac
                  echo "[ioredis] Unhandled error event: Error: $code $peer"
                  failures=$((failures + 1))
                fi
                sleep 2
              done
              echo "MaxRetriesPerRequestError: gave up after 5 attempts"; exit 1
          readinessProbe:
            exec:
              command: [test, -e, /tmp/connected]
            periodSeconds: 3
          resources:
            requests: { cpu: 5m, memory: 8Mi }
