image:
  repository: prom/alertmanager
  tag: "v0.25.0"

# Rendered as alertmanager.yml
config:
  global:
    resolve_timeout: 5m
  route:
    receiver: default
    group_wait: 30s
    group_interval: 5m
    repeat_interval: 4h
  receivers:
    - name: default

resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 128Mi
