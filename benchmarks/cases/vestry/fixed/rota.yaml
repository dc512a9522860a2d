apiVersion: apps/v1
kind: Deployment
metadata:
  name: rota
spec:
  selector:
    matchLabels: {app: rota}
  template:
    metadata:
      labels: {app: rota}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: rota
          image: redis:7.2
          env:
            - name: PARISH
              value: St Brannock
            - name: STORE_PASSWORD
              valueFrom:
                secretKeyRef: {name: store-auth, key: password}
            - name: STORE_URL
              value: redis://default:$(STORE_PASSWORD)@store:6379/0
            - name: LOG_FORMAT
              value: json
          command: [sh, -c]
          args:
            - |
              until reply=`timeout 3 redis-cli --no-auth-warning -u "$STORE_URL" ping 2>&1`; [ "$reply" = PONG ]; do
                echo "{\"level\":\"error\",\"caller\":\"store/client.go:58\",\"msg\":\"ping failed\",\"error\":\"`echo "$reply" | head -1`\"}"
                sleep 3
              done
              mkdir -p /tmp/www; echo "$PARISH rota" > /tmp/www/index.html
              exec httpd -f -p 8080 -h /tmp/www
          readinessProbe:
            httpGet: {path: /, port: 8080}
            periodSeconds: 3
          resources:
            requests: {cpu: 5m, memory: 8Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: rota
spec:
  selector: {app: rota}
  ports:
    - {port: 80, targetPort: 8080}
