{{- with .Values.files }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-files
data:
  {{- toYaml . | nindent 2 }}
{{- end }}
