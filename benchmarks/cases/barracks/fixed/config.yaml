apiVersion: v1
kind: ConfigMap
metadata:
  name: alertmanager
data:
  alertmanager.yml: |
    route:
      receiver: audit-log
      group_by: [alertname]
      group_wait: 3s
      repeat_interval: 4h
      routes:
        - receiver: audit-log
          matchers:
            - alertname =~ ".+"
          continue: true
        - receiver: pager
          matchers:
            - severity = "critical"
        - receiver: estates-desk
          matchers:
            - team = "estates"
    receivers:
      - name: audit-log
        webhook_configs:
          - url: http://audit-log:8080/alerts
      - name: pager
        webhook_configs:
          - url: http://notifier:8080/page
      - name: estates-desk
        webhook_configs:
          - url: http://notifier:8080/ticket
