apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  pgbouncer.ini: |
    [databases]
    {{- range $name, $target := .Values.databases }}
    {{ $name }} = {{ $target }}
    {{- end }}

    [pgbouncer]
    {{- range $name, $value := .Values.settings }}
    {{ $name }} = {{ $value }}
    {{- end }}
