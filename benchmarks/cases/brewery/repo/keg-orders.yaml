apiVersion: apps/v1
kind: Deployment
metadata:
  name: keg-orders
  labels:
    team: sales
spec:
  selector:
    matchLabels:
      app: keg-orders
  template:
    metadata:
      labels:
        app: keg-orders
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: orders
        image: redis:7.2
        env:
        - name: REDIS_URL
          value: redis://shared-redis:6379/0  # run by the platform team; dispatch reads our queue there
        command:
        - sh
        - -c
        - |
          while sleep 3; do
            reply=$(timeout 3 redis-cli -u "$REDIS_URL" lpush queue:dispatch "order-$RANDOM" 2>&1)
            case $reply in
              [0-9]*) touch /tmp/ready; echo "$(date +%FT%T.000Z) pid=1 class=DispatchJob INFO: enqueued" ;;
              *) rm -f /tmp/ready; echo "$(date +%FT%T.000Z) pid=1 class=DispatchJob WARN: Redis::CommandError: $reply" ;;
            esac
          done
        readinessProbe:
          exec:
            command: [test, -f, /tmp/ready]
          periodSeconds: 3
          failureThreshold: 1
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 32Mi
