apiVersion: apps/v1
kind: Deployment
metadata:
  name: scoreboard
spec:
  selector:
    matchLabels:
      app: scoreboard
  template:
    metadata:
      labels:
        app: scoreboard
    spec:
      serviceAccountName: scoreboard
      terminationGracePeriodSeconds: 1
      containers:
        - name: scoreboard
          image: curlimages/curl:8.10.1
          env:
            - name: BOARD_TITLE
              value: Main rink
            - name: FEED_HOST
              value: match-feed
            - name: FEED_PORT
              value: "8090"
            - name: FEED_URL
              value: http://$(FEED_HOST):$(FEED_PORT)/live
          command: ["sh", "-ec"]
          args:
            - |
              sa=/var/run/secrets/kubernetes.io/serviceaccount
              mkdir -p /tmp/board && cd /tmp/board
              echo "I$(date '+%m%d %T') 1 main.go:41] loading fixtures for $BOARD_TITLE"
              if ! curl -sS --fail-with-body -m 5 -o fixtures --cacert $sa/ca.crt -H "Authorization: Bearer $(cat $sa/token)" \
                  "https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT/api/v1/namespaces/$(cat $sa/namespace)/configmaps/fixtures"; then
                echo "F$(date '+%m%d %T') 1 main.go:47] cannot load fixtures:$(grep '"message"' fixtures | cut -d: -f2-)"
                exit 1
              fi
              until curl -fsS -m 3 -o live "$FEED_URL"; do
                echo "W$(date '+%m%d %T') 1 feed.go:88] feed $FEED_URL unavailable, retrying"
                sleep 2
              done
              exec httpd -f -p 8080
          readinessProbe:
            httpGet:
              path: /live
              port: 8080
            periodSeconds: 3
          resources:
            requests: {cpu: 5m, memory: 12Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: scoreboard
spec:
  selector:
    app: scoreboard
  ports:
    - port: 80
      targetPort: 8080
