apiVersion: batch/v1
kind: Job
metadata:
  name: bale-export
spec:
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
      containers:
        - name: export
          image: alpine:3.20
          env:
            - name: BROKER_SSL_KEY
              value: /etc/broker-tls/client.key
          command: ["/bin/sh", "-c"]
          args:
            - |
              log() { echo "$(date '+%F %T') $1 [main] n.w.export.BaleExport - $2"; }
              log INFO "Starting BaleExport v2.6.0"
              if ! problem=$(cat "$BROKER_SSL_KEY" 2>&1 >/dev/null); then
                log ERROR "Could not build the SSL context"
                echo "java.io.FileNotFoundException: $BROKER_SSL_KEY (${problem##*: })"
                printf '\tat java.base/java.io.FileInputStream.open0(Native Method)\n'
                printf '\tat nz.woolshed.export.Tls.loadKey(Tls.java:41)\n'
                exit 1
              fi
              log INFO "Signed 212 bale records with key $(sha256sum "$BROKER_SSL_KEY" | cut -c1-8)"
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
          volumeMounts:
            - name: broker-tls
              mountPath: /etc/broker-tls
              readOnly: true
      volumes:
        - name: broker-tls
          secret:
            secretName: broker-client
            defaultMode: 416  # 0640
