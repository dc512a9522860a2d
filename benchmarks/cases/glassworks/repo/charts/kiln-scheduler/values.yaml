image: alpine:3.20
replicaCount: 1
profile: default

# Environment variables of the scheduler container
env: []

resources:
  requests:
    cpu: 5m
    memory: 8Mi
