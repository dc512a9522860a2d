apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalogue
spec:
  selector:
    matchLabels:
      app: catalogue
  template:
    metadata:
      labels:
        app: catalogue
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: catalogue
          image: alpine:3.20
          env:
            - name: PGHOST
              value: specimens-db
            - name: PGUSER
              value: curator
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef:
                  name: specimens-db
                  key: password
          command:
            - sh
            - -c
            - |
              until reply=`echo "$PGUSER $PGPASSWORD" | timeout 3 nc "$PGHOST" 5432 2>&1`; [ "$reply" = OK ]; do
                echo "psycopg2.OperationalError: connection to server at \"$PGHOST\", port 5432 failed: $reply"
                sleep 4
              done
              mkdir -p /tmp/www; echo specimens > /tmp/www/index.html
              exec httpd -f -p 8000 -h /tmp/www
          readinessProbe:
            httpGet:
              path: /
              port: 8000
            periodSeconds: 3
          resources:
            requests:
              cpu: 5m
              memory: 8Mi
---
apiVersion: v1
kind: Service
metadata:
  name: catalogue
spec:
  selector:
    app: catalogue
  ports:
    - port: 8000
