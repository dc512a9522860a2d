station: coast

resources:
  limits:
    memory: 256Mi
