apiVersion: apps/v1
kind: Deployment
metadata:
  name: lot-tracker
  labels: { app: lot-tracker }
spec:
  replicas: 1
  selector:
    matchLabels: { app: lot-tracker }
  template:
    metadata:
      labels: { app: lot-tracker }
    spec:
      terminationGracePeriodSeconds: 2
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - name: render-config
          image: busybox:1.37
          command: [ "sh", "-c", "sed \"s/@LINE@/$LINE/\" /template/lots.json > /rendered/lots.json" ]
          env:
            - { name: LINE, value: sardines-2 }
          securityContext:
            allowPrivilegeEscalation: false
          volumeMounts:
            - { name: template, mountPath: /template }
            - { name: rendered, mountPath: /rendered }
      containers:
        - name: tracker
          image: busybox:1.37
          command: [ "httpd", "-f", "-v", "-p", "8080", "-h", "/srv" ]
          securityContext:
            runAsUser: 10001
            allowPrivilegeEscalation: false
          readinessProbe:
            httpGet: { path: /lots.json, port: 8080 }
            periodSeconds: 3
          resources:
            requests: { cpu: 5m, memory: 8Mi }
          volumeMounts:
            - { name: rendered, mountPath: /srv, readOnly: true }
      volumes:
        - name: template
          configMap: { name: lot-template }
        - name: rendered
          emptyDir: {}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: lot-template
data:
  lots.json: |
    {"line": "@LINE@", "retortMinutes": 65}
---
apiVersion: v1
kind: Service
metadata:
  name: lot-tracker
spec:
  selector: { app: lot-tracker }
  ports:
    - { port: 80, targetPort: 8080 }
