apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: pump-control
spec:
  serviceName: pump-control
  selector:
    matchLabels:
      application: pump-control
  template:
    metadata:
      labels:
        application: pump-control
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: server
          image: alpine:3.20
          command: [/bin/sh, /opt/pumps/run.sh]
          livenessProbe:
            exec:
              command: [/bin/sh, /opt/pumps/alive.sh]
            initialDelaySeconds: 2
            periodSeconds: 6
            timeoutSeconds: 5
            failureThreshold: 2
          resources:
            requests:
              cpu: 10m
              memory: 16Mi
            limits:
              memory: 64Mi
          volumeMounts:
            - name: scripts
              mountPath: /opt/pumps
      volumes:
        - name: scripts
          configMap:
            name: pump-scripts
---
apiVersion: v1
kind: Service
metadata:
  name: pump-control
spec:
  clusterIP: None
  selector:
    application: pump-control
