apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels:
    app: {{ .Release.Name }}
spec:
  replicas: 1
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
      annotations:
        checksum/config: {{ include (print $.Template.BasePath "/configmap.yaml") . | sha256sum }}
    spec:
      containers:
        - name: traefik
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
          args:
            - traefik
            {{- range .Values.additionalArguments }}
            - {{ . | quote }}
            {{- end }}
          ports:
            - containerPort: 8000
            - containerPort: 9100
          readinessProbe:
            httpGet:
              path: /ping
              port: 8000
            periodSeconds: 5
            timeoutSeconds: 4
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - name: config
              mountPath: /etc/traefik
      volumes:
        - name: config
          configMap:
            name: {{ .Release.Name }}
