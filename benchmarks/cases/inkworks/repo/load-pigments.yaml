apiVersion: v1
kind: ConfigMap
metadata:
  name: catalogue-proxy
data:
  default.conf: |
    server {
      listen 127.0.0.1:9000;
      location / {
        proxy_set_header X-Tenant inkworks;
        proxy_pass http://catalogue:8080;
      }
    }
---
apiVersion: batch/v1
kind: Job
metadata:
  name: load-pigments
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 2
      containers:
        - name: loader
          image: busybox:1.36
          command:
            - sh
            - -c
            - |
              until timeout 3 wget -qO- http://127.0.0.1:9000/pigments/reload; do sleep 2; done
              echo "load finished"
          resources:
            requests: {cpu: 5m, memory: 8Mi}
        - name: catalogue-proxy
          image: nginx:1.27
          volumeMounts:
            - name: proxy-conf
              mountPath: /etc/nginx/conf.d
          resources:
            requests: {cpu: 5m, memory: 16Mi}
      volumes:
        - name: proxy-conf
          configMap:
            name: catalogue-proxy
