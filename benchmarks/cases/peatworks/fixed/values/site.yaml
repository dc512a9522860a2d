config:
  global:
    smtp_smarthost: mail-relay:25
    smtp_from: alerts@peatworks.example
    smtp_require_tls: false
  route:
    receiver: duty-mail
    group_by: [alertname]
    group_wait: 2s
  receivers:
    - name: duty-mail
      email_configs:
        - to: duty@peatworks.example
          html: ""
          text: "{{ .CommonLabels.alertname }} is {{ .Status }}"
          send_resolved: true
