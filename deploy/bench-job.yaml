# `lads bench run` in four shards, against the server of vllm.yaml. The image needs lads, Git and Bash.
# The judge needs a disposable cluster, as the context `judge` of a kubeconfig:
#   kubectl create secret generic lads-judge --from-file=kubeconfig=FILE
# Each shard keeps a log on the volume, and a pod that is retried resumes it. Then: lads bench report /results
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lads-bench-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: lads-bench
spec:
  completionMode: Indexed
  completions: 4  # as in --shard
  parallelism: 4
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      # Bad usage, which no retry would mend.
      - action: FailJob
        onExitCodes: {containerName: bench, operator: In, values: [2]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # Time for the judge to remove its namespaces.
      terminationGracePeriodSeconds: 180
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: bench
          image: registry.example.com/lads:0.1.0
          command: [lads, bench, run]
          args:
            - starter  # or a folder of cases on a volume, such as a clone's benchmarks/cases
            - --shard=$(SHARD)/4
            - --log=/results/shard-$(SHARD).jsonl
            - --base-url=http://vllm:8000/v1
            - --arm=baselines
            - --concurrency=4
            - --kubeconfig=/judge/kubeconfig
            - --judge=judge
            - --trial=judge
            - --verify=run
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - name: HOME
              value: /tmp
            - name: LADS_CACHE_DIR
              value: /tmp/cache
            - name: LADS_API_KEY
              valueFrom:
                secretKeyRef: {name: vllm, key: api-key}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: results, mountPath: /results}
            - {name: judge, mountPath: /judge, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: lads-bench-results}
        - name: judge
          secret: {secretName: lads-judge}
        - name: scratch
          emptyDir: {}
