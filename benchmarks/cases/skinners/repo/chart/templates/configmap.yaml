apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  redis.conf: |
    {{- range $name, $value := .Values.config }}
    {{ $name }} {{ $value }}
    {{- end }}
