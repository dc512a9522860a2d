apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: reloader
          image: alpine:3.20
          env:
            - name: WATCH_DIR
              value: /watched
            - name: HEALTH_PORT
              value: "8088"
          command:
            - sh
            - -c
            - |
              mkdir -p /tmp/health && cat "$WATCH_DIR"/* | md5sum > /tmp/health/healthz
              echo "{\"level\":\"info\",\"msg\":\"watching $WATCH_DIR\"}"
              echo "{\"level\":\"info\",\"msg\":\"health server on :${HEALTH_PORT:=8080}\"}"
              exec httpd -f -p "0.0.0.0:$HEALTH_PORT" -h /tmp/health
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
          volumeMounts:
            - name: conf
              mountPath: /watched
