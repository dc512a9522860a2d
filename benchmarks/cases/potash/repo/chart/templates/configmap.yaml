apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  config.yml: |
    {{- toYaml .Values.config | nindent 4 }}
