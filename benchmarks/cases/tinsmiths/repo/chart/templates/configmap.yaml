apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  traefik.yml: |
    {{- toYaml .Values.staticConfig | nindent 4 }}
  routes.yml: |
    {{- toYaml .Values.routes | nindent 4 }}
