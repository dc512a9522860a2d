image:
  repository: prom/blackbox-exporter
  tag: "v0.23.0"

# Rendered as config.yml
config:
  modules:
    http_2xx:
      prober: http
      timeout: 5s
      http:
        preferred_ip_protocol: ip4

resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 128Mi
