image:
  repository: nats
  tag: "2.9"

jetstream:
  enabled: false
  maxMemory: 32MB
  maxFile: 256MB

# Its keys become variables that extraConfig can use
envSecret: ""

# Appended to nats.conf
extraConfig: ""

resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 128Mi
