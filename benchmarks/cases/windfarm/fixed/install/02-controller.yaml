apiVersion: apps/v1
kind: Deployment
metadata:
  name: registry-controller
spec:
  selector:
    matchLabels:
      app: registry-controller
  template:
    metadata:
      labels:
        app: registry-controller
    spec:
      serviceAccountName: registry-controller
      terminationGracePeriodSeconds: 1
      initContainers:
      - name: wait-for-store
        image: redis:7.0
        command:
        - sh
        - -c
        - until timeout 2 redis-cli -h registry-store-headless ping >/dev/null 2>&1; do echo "waiting for the store"; sleep 2; done
      containers:
      - name: controller
        image: curlimages/curl:8.10.1
        env:
        - name: STORE_HOST
          value: registry-store-headless
        command:
        - sh
        - -c
        - |
          sa=/var/run/secrets/kubernetes.io/serviceaccount
          api=https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT/api/v1/namespaces/`cat $sa/namespace`
          while true; do
            if curl -sS -m 3 --fail-with-body --cacert $sa/ca.crt -H "Authorization: Bearer `cat $sa/token`" -o /tmp/list "$api/configmaps"; then
              printf 'SET last-sync ok\r\nQUIT\r\n' | timeout 3 nc "$STORE_HOST" 6379 >/dev/null
              touch /tmp/synced
            else
              echo "E`date '+%m%d %T'` 1 reflector.go:150] failed to list *v1.ConfigMap:`grep '"message"' /tmp/list | cut -d: -f2-`"
            fi
            sleep 3
          done
        readinessProbe:
          exec:
            command: [test, -f, /tmp/synced]
          periodSeconds: 3
        resources:
          requests: {cpu: 5m, memory: 12Mi}
