apiVersion: apps/v1
kind: Deployment
metadata:
  name: poller
spec:
  replicas: 1
  selector:
    matchLabels:
      app: poller
  template:
    metadata:
      labels:
        app: poller
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: poller
          image: busybox:1.36
          command: [sh, -c]
          args:
            - |
              while sleep {{ .Values.poller.intervalSeconds }}; do
                for host in $LOGGERS; do
                  timeout 3 wget -qO- "http://$host:8080/level" 2>&1
                done
              done
          env:
            - name: LOGGERS
              value: "{{ range until (int .Values.replicas) }}logger-{{ . }}.{{ $.Values.headless.name }} {{ end }}"
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
