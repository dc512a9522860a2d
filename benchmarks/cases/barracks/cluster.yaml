apiVersion: v1
kind: ConfigMap
metadata:
  name: audit-log
data:
  default.conf: |
    server {
      listen 8080;
      location / { return 200 "accepted\n"; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: audit-log
  labels:
    app: audit-log
spec:
  replicas: 1
  selector:
    matchLabels:
      app: audit-log
  template:
    metadata:
      labels:
        app: audit-log
    spec:
      containers:
        - name: nginx
          image: nginx:1.27
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: conf
              mountPath: /etc/nginx/conf.d
      volumes:
        - name: conf
          configMap:
            name: audit-log
---
apiVersion: v1
kind: Service
metadata:
  name: audit-log
spec:
  selector:
    app: audit-log
  ports:
    - name: http
      port: 8080
      targetPort: 8080
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: notifier
data:
  default.conf: |
    server {
      listen 8080;
      location / { return 200 "accepted\n"; }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notifier
  labels:
    app: notifier
spec:
  replicas: 1
  selector:
    matchLabels:
      app: notifier
  template:
    metadata:
      labels:
        app: notifier
    spec:
      containers:
        - name: nginx
          image: nginx:1.27
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: conf
              mountPath: /etc/nginx/conf.d
      volumes:
        - name: conf
          configMap:
            name: notifier
---
apiVersion: v1
kind: Service
metadata:
  name: notifier
spec:
  selector:
    app: notifier
  ports:
    - name: http
      port: 8080
      targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rule-evaluator
  labels:
    app: rule-evaluator
spec:
  replicas: 1
  selector:
    matchLabels:
      app: rule-evaluator
  template:
    metadata:
      labels:
        app: rule-evaluator
    spec:
      containers:
        - name: rule-evaluator
          image: busybox:1.36
          command:
            - sh
            - -c
          args:
            - |
              while true; do
                timeout 3 wget -qO /dev/null --header 'Content-Type: application/json' \
                  --post-data '[{"labels":{"alertname":"BoilerDown","severity":"critical"}}]' \
                  http://alertmanager:9093/api/v2/alerts && echo "sent 1 firing alert"
                sleep 5
              done
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 64Mi
