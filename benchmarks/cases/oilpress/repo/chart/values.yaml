image:
  repository: prom/prometheus
  tag: "v2.34.0"

# Rendered as prometheus.yml
config:
  global:
    scrape_interval: 1m
    scrape_timeout: 10s
    evaluation_interval: 1m
  scrape_configs: []

resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 256Mi
