apiVersion: apps/v1
kind: Deployment
metadata:
  name: scanner
spec:
  replicas: 1
  selector:
    matchLabels:
      app: scanner
  template:
    metadata:
      labels:
        app: scanner
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: scanner
          image: curlimages/curl:8.10.1
          command: [sh, -c]
          args:
            - |
              sleep 12
              n=0
              while true; do
                n=`expr $n + 1`
                head -c 300000 /dev/urandom > /tmp/scan
                status=`curl -s -m 5 --retry 5 --retry-connrefused -o /dev/null -w '%{http_code}' -T /tmp/scan http://gateway/sheet-$n`
                echo "sent /sheet-$n bytes=300000 md5=`md5sum /tmp/scan | cut -c1-32` status=$status"
                sleep 4
              done
          resources:
            requests:
              cpu: 10m
              memory: 24Mi
            limits:
              memory: 128Mi
