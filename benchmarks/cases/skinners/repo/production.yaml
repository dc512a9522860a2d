config:
  maxmemory: 8mb
  timeout: 300

resources:
  limits:
    memory: 512Mi
