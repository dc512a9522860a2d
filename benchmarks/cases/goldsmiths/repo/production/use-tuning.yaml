apiVersion: apps/v1
kind: Deployment
metadata:
  name: assay-db
spec:
  template:
    spec:
      containers:
        - name: postgres
          args:
            - -c
            - config_file=/etc/postgresql/postgresql.conf
          volumeMounts:
            - name: tuning
              mountPath: /etc/postgresql
      volumes:
        - name: tuning
          configMap:
            name: assay-db-tuning
