apiVersion: v1
kind: ConfigMap
metadata:
  name: tickets-4.2.0
  labels: {app.kubernetes.io/managed-by: release-pipeline}
immutable: true
data:
  start.sh: |
    fail() { echo "$1"; echo "Migrations did not run. The database may be unavailable."; exit 1; }
    echo "tickets 4.2.0: checking migrations"
    for try in 1 2 3 4 5; do
      row=$(timeout 3 wget -qO- "http://$ANALYTICS_DB_HOST:$ANALYTICS_DB_HTTP_PORT/schema_migrations" 2>/dev/null) && break
      sleep 2
    done
    [ -n "$row" ] || fail "error: failed to open database"
    set -- $row
    [ "$2" = 0 ] || fail "error: Dirty database version $1. Fix and force version."
    mkdir -p /tmp/www; echo "weigh tickets" > /tmp/www/index.html
    exec httpd -f -p 3000 -h /tmp/www
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: analytics-db-tables
  labels: {team: data}
binaryData:
  schema_migrations: MTcJMQo=
---
apiVersion: v1
kind: Service
metadata:
  name: analytics-db
  labels: {team: data}
spec:
  selector: {app: analytics-db}
  ports:
  - {name: http, port: 8123, targetPort: 80}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: analytics-db
  labels: {team: data}
spec:
  serviceName: analytics-db
  selector:
    matchLabels: {app: analytics-db}
  template:
    metadata:
      labels: {app: analytics-db, team: data}
    spec:
      containers:
      - name: db
        image: nginx:1.27
        volumeMounts:
        - {name: tables, mountPath: /usr/share/nginx/html}
      volumes:
      - name: tables
        configMap: {name: analytics-db-tables}
