apiVersion: apps/v1
kind: Deployment
metadata:
  name: flags
  labels:
    app: flags
spec:
  replicas: 1
  selector:
    matchLabels:
      app: flags
  template:
    metadata:
      labels:
        app: flags
    spec:
      containers:
        - name: etcd
          image: quay.io/coreos/etcd:v3.4.16
          command:
            - etcd
          args:
            - --name=flags-a
            - --data-dir=/var/lib/etcd
            - --listen-client-urls=http://0.0.0.0:2379
            - --advertise-client-urls=http://flags:2379
            - --listen-peer-urls=http://$(POD_IP):2380
            - --initial-cluster=flags-a=http://$(POD_IP):2380
            - --initial-cluster-state=new
            - --initial-cluster-token=flags
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          ports:
            - containerPort: 2379
            - containerPort: 2380
          readinessProbe:
            httpGet:
              path: /health
              port: 2379
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
            limits:
              memory: 256Mi
          volumeMounts:
            - name: data
              mountPath: /var/lib/etcd
      volumes:
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: flags
spec:
  selector:
    app: flags
  ports:
    - name: client
      port: 2379
      targetPort: 2379
    - name: peer
      port: 2380
      targetPort: 2380
