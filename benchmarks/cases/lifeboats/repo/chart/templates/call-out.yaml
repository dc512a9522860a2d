apiVersion: apps/v1
kind: Deployment
metadata:
  name: call-out
spec:
  replicas: 1
  selector:
    matchLabels:
      app: call-out
  template:
    metadata:
      labels:
        app: call-out
    spec:
      terminationGracePeriodSeconds: 2
      containers:
        - name: call-out
          image: python:3.11-slim
          command:
            - /opt/jre/bin/java
            - -Xmx{{ .Values.jvm.maxHeap | default .Values.resources.limits.memory }}
            - -XX:+ExitOnOutOfMemoryError
            - -jar
            - call-out.jar
          env:
            - name: STATION
              value: {{ .Values.station | quote }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          ports:
            - containerPort: 8080
          readinessProbe:
            tcpSocket:
              port: 8080
            periodSeconds: 3
          volumeMounts:
            - name: jre
              mountPath: /opt/jre/bin
      volumes:
        - name: jre
          configMap:
            name: call-out-release
            defaultMode: 365
---
apiVersion: v1
kind: Service
metadata:
  name: call-out
spec:
  selector:
    app: call-out
  ports:
    - port: 80
      targetPort: 8080
