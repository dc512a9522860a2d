apiVersion: batch/v1
kind: Job
metadata: {name: load-grids}
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  template:
    metadata:
      labels: {app: load-grids}
    spec:
      restartPolicy: Never
      containers:
      - name: load
        image: redis:7.4
        command:
        - sh
        - -ec
        - |
          until timeout 2 redis-cli -h grids ping; do sleep 2; done
          redis-cli -h grids set "grid:$JOB_COMPLETION_INDEX" 15x15
          echo "Loaded grid $JOB_COMPLETION_INDEX. Done."
        resources:
          requests: {cpu: 5m, memory: 8Mi}
