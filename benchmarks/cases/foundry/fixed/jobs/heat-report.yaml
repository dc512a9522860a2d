apiVersion: v1
kind: ConfigMap
metadata:
  name: heats
data:
  heats.csv: |
    H-2201,1538
    H-2202,1561
    H-2203,1549
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: heat-report
spec:
  schedule: "15 5 * * 1-6"   # before the early shift
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 2
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers:
          - name: report
            image: busybox:1.36
            command:
            - awk
            - -F,
            - '{ sum += $2 } END { print NR " heats, mean tap temperature " int(sum / NR) }'
            - /data/heats.csv
            resources:
              requests: {cpu: 5m, memory: 8Mi}
            volumeMounts:
            - name: heats
              mountPath: /data
          volumes:
          - name: heats
            configMap:
              name: heats
