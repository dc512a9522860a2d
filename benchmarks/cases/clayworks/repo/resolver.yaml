apiVersion: v1
kind: ConfigMap
metadata:
  name: resolver
data:
  Corefile: |
    workshop.example:53 {
        errors
        ready
        hosts {
            192.0.2.10 labels.workshop.example
            192.0.2.11 scales.workshop.example
        }
    }

    consul:53 {
        errors
        cache 30
        forward . catalog-dns.clayworks.svc.cluster.local
    }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: resolver
  labels:
    app: resolver
spec:
  replicas: 1
  selector:
    matchLabels:
      app: resolver
  template:
    metadata:
      labels:
        app: resolver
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
            name: resolver
---
apiVersion: v1
kind: Service
metadata:
  name: resolver
spec:
  selector:
    app: resolver
  ports:
    - name: dns
      port: 53
      protocol: UDP
    - name: dns-tcp
      port: 53
      protocol: TCP
