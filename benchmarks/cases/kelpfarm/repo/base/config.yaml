apiVersion: v1
kind: ConfigMap
metadata:
  name: prometheus
data:
  prometheus.yml: |
    global:
      scrape_interval: 15s
      evaluation_interval: 15s
    rule_files:
      - /etc/rules/*.yml
    scrape_configs:
      - job_name: tanks
        static_configs:
          - targets: ["tank-sensors:8080"]
