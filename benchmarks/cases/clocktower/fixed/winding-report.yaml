apiVersion: batch/v1
kind: CronJob
metadata:
  name: winding-report
spec:
  schedule: "15 6 * * MON-FRI"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 2
          containers:
            - name: report
              image: busybox:1.36
              command: [sh, -c]
              args:
                - |
                  echo "Winding report for $CLOCKS clocks written"
              env:
                - name: CLOCKS
                  value: "7"
              resources:
                requests:
                  cpu: 10m
                  memory: 24Mi
                limits:
                  memory: 128Mi
