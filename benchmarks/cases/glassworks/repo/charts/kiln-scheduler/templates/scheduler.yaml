apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-start
data:
  start.sh: {{ .Files.Get "files/start.sh" | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels:
      release: {{ .Release.Name }}
  template:
    metadata:
      labels:
        release: {{ .Release.Name }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: scheduler
          image: {{ .Values.image }}
          command: [sh, /opt/start.sh]
          env:
            - name: PROFILE
              value: {{ .Values.profile | quote }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          readinessProbe:
            httpGet: {path: /plan, port: 8080}
            periodSeconds: 3
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: start, mountPath: /opt}
      volumes:
        - name: start
          configMap:
            name: {{ .Release.Name }}-start
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    release: {{ .Release.Name }}
  ports:
    - port: 8080
