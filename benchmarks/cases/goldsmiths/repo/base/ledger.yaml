apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
  labels:
    app: ledger
spec:
  replicas: 1
  selector:
    matchLabels:
      app: ledger
  template:
    metadata:
      labels:
        app: ledger
    spec:
      containers:
        - name: ledger
          image: postgres:15
          command:
            - sh
            - -c
          args:
            - |
              while true; do
                psql -Atc "select 'ledger in step at ' || now()"
                sleep 5
              done
          env:
            - name: PGHOST
              value: assay-db
            - name: PGUSER
              value: assay
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef:
                  name: assay-db-login
                  key: password
            - name: PGCONNECT_TIMEOUT
              value: '3'
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 64Mi
