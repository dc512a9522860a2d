apiVersion: v1
kind: ConfigMap
metadata:
  name: catalog-dns
data:
  Corefile: |
    consul:53 {
        ready
        hosts {
            192.0.2.41 kiln-control.service.consul
            192.0.2.42 glaze-mixer.service.consul
        }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalog-dns
  labels:
    app: catalog-dns
spec:
  replicas: 1
  selector:
    matchLabels:
      app: catalog-dns
  template:
    metadata:
      labels:
        app: catalog-dns
    spec:
      containers:
        - name: coredns
          image: coredns/coredns:1.8.4
          args:
            - -conf
            - /etc/coredns/Corefile
          ports:
            - containerPort: 53
              protocol: UDP
            - containerPort: 8181
          readinessProbe:
            httpGet:
              path: /ready
              port: 8181
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 128Mi
          volumeMounts:
            - name: config
              mountPath: /etc/coredns
      volumes:
        - name: config
          configMap:
            name: catalog-dns
---
apiVersion: v1
kind: Service
metadata:
  name: catalog-dns
spec:
  selector:
    app: catalog-dns
  ports:
    - name: dns
      port: 53
      protocol: UDP
    - name: dns-tcp
      port: 53
      protocol: TCP
  clusterIP: 10.96.0.153
