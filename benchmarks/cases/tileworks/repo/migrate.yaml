apiVersion: batch/v1
kind: Job
metadata:
  name: catalogue-migrate
spec:
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 2
      containers:
        - name: migrate
          image: python:3.11-slim
          command: [python, -u, /app/migrate.py]
          args: [-path, /migrations, up]
          env:
            - name: PGHOST
              value: shared-db
            - name: PGDATABASE
              value: catalogue
            - name: PGUSER
              value: catalogue
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef:
                  name: catalogue-db
                  key: password
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            readOnlyRootFilesystem: true
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: code
              mountPath: /app
            - name: migrations
              mountPath: /migrations
      volumes:
        - name: code
          configMap:
            name: db-release
        - name: migrations
          configMap:
            name: catalogue-migrations
