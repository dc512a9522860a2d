apiVersion: v1
kind: ServiceAccount
metadata:
  name: stock-sync
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stock-sync
spec:
  selector:
    matchLabels:
      app: stock-sync
  template:
    metadata:
      labels:
        app: stock-sync
    spec:
      serviceAccountName: stock-sync
      terminationGracePeriodSeconds: 1
      containers:
        - name: sync
          image: curlimages/curl:8.10.1
          env:
            - name: SUPPLIER_URL
              value: http://supplier-gateway/v2/stock
            - name: SUPPLIER_TOKEN
              valueFrom:
                secretKeyRef:
                  name: supplier-gateway-token
                  key: token
          command: [sh, -c]
          args:
            - |
              while true; do
                code=$(curl -s -m 4 --retry 6 --retry-delay 2 --retry-connrefused -o /tmp/reply -w '%{http_code}' \
                  -H "Authorization: Bearer $SUPPLIER_TOKEN" "$SUPPLIER_URL")
                if [ "$code" != 200 ]; then
                  echo "AxiosError: Request failed with status code $code"
                  echo "  url: '$SUPPLIER_URL',"
                  echo "  data: $(cat /tmp/reply)"
                  exit 1
                fi
                mv /tmp/reply /tmp/stock.json
                sleep 60
              done
          readinessProbe:
            exec:
              command: [test, -s, /tmp/stock.json]
            periodSeconds: 4
          resources:
            requests:
              cpu: 5m
              memory: 12Mi
