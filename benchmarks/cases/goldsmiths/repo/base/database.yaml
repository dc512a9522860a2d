apiVersion: apps/v1
kind: Deployment
metadata:
  name: assay-db
  labels:
    app: assay-db
spec:
  replicas: 1
  selector:
    matchLabels:
      app: assay-db
  template:
    metadata:
      labels:
        app: assay-db
    spec:
      containers:
        - name: postgres
          image: postgres:15
          env:
            - name: POSTGRES_USER
              value: assay
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: assay-db-login
                  key: password
            - name: PGDATA
              value: /var/lib/postgresql/data/pgdata
          ports:
            - containerPort: 5432
          readinessProbe:
            exec:
              command:
                - pg_isready
                - -U
                - assay
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 256Mi
          volumeMounts:
            - name: data
              mountPath: /var/lib/postgresql/data
      volumes:
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: assay-db
spec:
  selector:
    app: assay-db
  ports:
    - name: postgres
      port: 5432
      targetPort: 5432
