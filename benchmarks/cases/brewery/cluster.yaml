apiVersion: v1
kind: Service
metadata:
  name: shared-redis
  labels: {team: platform}
spec:
  selector: {app: shared-redis}
  ports:
  - port: 6379
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shared-redis
  labels: {team: platform}
spec:
  selector:
    matchLabels: {app: shared-redis}
  template:
    metadata:
      labels: {app: shared-redis, team: platform}
    spec:
      containers:
      - name: redis
        image: redis:7.2
        command: [redis-server, --protected-mode, "no", --save, "", --maxmemory, 4mb, --maxmemory-policy, noeviction]
        resources:
          requests: {cpu: 5m, memory: 24Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fermenter-telemetry
  labels: {team: cellar}
spec:
  selector:
    matchLabels: {app: fermenter-telemetry}
  template:
    metadata:
      labels: {app: fermenter-telemetry, team: cellar}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: ingest
        image: redis:7.2
        command:
        - sh
        - -c
        - |
          r() { timeout 3 redis-cli -h shared-redis "$@" 2>&1; }
          until [ "$(r ping)" = PONG ]; do sleep 1; done
          while true; do
            reply=$(r eval "for i = 1, 6000 do redis.call('rpush', KEYS[1], string.rep('0', 1000)) end return 'stored'" 1 cellar:readings)
            echo "ts=$(date +%FT%TZ) queue=cellar:readings backlog=$(r llen cellar:readings) result=\"${reply%% script*}\""
            sleep 5
          done
