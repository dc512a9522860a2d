image:
  repository: postgres
  tag: "12"

database: app
existingSecret: ""

# Passed to the server as -c name=value
parameters:
  max_connections: 100

resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 256Mi
