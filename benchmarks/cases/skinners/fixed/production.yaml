config:
  maxmemory: 8mb
  maxmemory-policy: volatile-lru
  timeout: 300

resources:
  limits:
    memory: 512Mi
