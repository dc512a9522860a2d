apiVersion: batch/v1
kind: Job
metadata:
  name: grants
spec:
  backoffLimit: 1
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 2
      containers:
        - name: psql
          image: python:3.11-slim
          command: [/opt/pg/bin/psql]
          args:
            - --set=ON_ERROR_STOP=1
            - --command
            - |
              DO $body$ BEGIN
                IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'warden') THEN
                  CREATE ROLE warden NOLOGIN;
                END IF;
              END $body$;
              GRANT SELECT ON bird_counts TO warden;
          env:
            - name: PGDATABASE
              value: survey
            - name: PGUSER
              value: survey_admin
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: client
              mountPath: /opt/pg/bin
      volumes:
        - name: client
          secret:
            secretName: pg-client
            defaultMode: 365
