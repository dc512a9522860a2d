apiVersion: apps/v1
kind: Deployment
metadata:
  name: prometheus
spec:
  template:
    spec:
      containers:
        - name: prometheus
          volumeMounts:
            - name: rules
              mountPath: /etc/rules
      volumes:
        - name: rules
          configMap:
            name: tank-rules
