image:
  repository: redis
  tag: "7.0"

# Rendered as redis.conf, one directive for each key
config:
  protected-mode: "no"
  dir: /data
  save: '""'

resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 128Mi
