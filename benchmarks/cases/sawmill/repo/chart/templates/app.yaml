apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-code
data:
  main.py: |
    import json, os
    from wsgiref.simple_server import make_server

    def setting(name):
        return int(os.environ[name])

    LIMITS = {"max_bytes": setting("UPLOAD_MAX_BYTES"), "keep_days": setting("UPLOAD_KEEP_DAYS")}

    def app(request, respond):
        respond("200 OK", [])
        return [json.dumps(LIMITS).encode()]

    make_server("", 8000, app).serve_forever()
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: api
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
          command: [python3, -u, /app/main.py]
          env:
            - name: SITE
              value: {{ .Values.site | quote }}
            - name: UPLOAD_MAX_BYTES
              value: {{ .Values.uploads.maxBytes | quote }}
            - name: UPLOAD_KEEP_DAYS
              value: {{ .Values.uploads.keepDays | quote }}
          readinessProbe:
            httpGet:
              path: /limits
              port: 8000
            periodSeconds: 3
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - name: code
              mountPath: /app
      volumes:
        - name: code
          configMap:
            name: {{ .Release.Name }}-code
