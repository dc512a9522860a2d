apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  nats.conf: |
    port: 4222
    http_port: 8222
    {{- if .Values.jetstream.enabled }}
    jetstream {
      store_dir: /data
      max_mem: {{ .Values.jetstream.maxMemory }}
      max_file: {{ .Values.jetstream.maxFile }}
    }
    {{- end }}
    {{- .Values.extraConfig | trim | nindent 4 }}
