apiVersion: apps/v1
kind: Deployment
metadata:
  name: atlas
spec:
  selector:
    matchLabels:
      app: atlas
  template:
    metadata:
      labels:
        app: atlas
    spec:
      volumes:
        - name: site
          configMap:
            name: atlas
        - name: layers
          configMap:
            name: atlas-layers
      containers:
        - name: atlas
          image: nginx:1.26
          ports:
            - containerPort: 8080
          volumeMounts:
            - name: site
              mountPath: /etc/nginx/conf.d
            - name: layers
              mountPath: /srv/layers
          readinessProbe:
            httpGet:
              path: /ping
              port: 8080
            periodSeconds: 3
          resources:
            requests:
              cpu: 5m
              memory: 12Mi
