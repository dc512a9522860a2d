apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: results
spec:
  serviceName: results
  replicas: 2  # 0: dinghies, 1: keelboats
  selector:
    matchLabels:
      app: results
  template:
    metadata:
      labels:
        app: results
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchExpressions:
              - key: app
                operator: In
                values: [results]
      containers:
      - name: store
        image: redis:7.2
        ports:
        - containerPort: 6379
        readinessProbe:
          tcpSocket:
            port: 6379
          periodSeconds: 2
        resources:
          requests:
            cpu: 10m
            memory: 16Mi
