apiVersion: v1
kind: Secret
metadata:
  name: trades-db-login
stringData:
  password: example-only-barley
  userlist.txt: |
    "trades" "example-only-barley"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: trades-db
  labels:
    app: trades-db
spec:
  replicas: 1
  selector:
    matchLabels:
      app: trades-db
  template:
    metadata:
      labels:
        app: trades-db
    spec:
      containers:
        - name: postgres
          image: postgres:15
          env:
            - name: POSTGRES_USER
              value: trades
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: trades-db-login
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
                - trades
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
  name: trades-db
spec:
  selector:
    app: trades-db
  ports:
    - name: postgres
      port: 5432
      targetPort: 5432
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scraper
  labels:
    app: scraper
spec:
  replicas: 1
  selector:
    matchLabels:
      app: scraper
  template:
    metadata:
      labels:
        app: scraper
    spec:
      containers:
        - name: scraper
          image: busybox:1.36
          command:
            - sh
            - -c
          args:
            - |
              while true; do
                timeout 8 wget -qO- http://postgres-exporter:9187/metrics | grep ^pg_up
                sleep 5
              done
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 64Mi
