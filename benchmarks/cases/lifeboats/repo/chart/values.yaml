station: ""

jvm:
  # Defaults to the container's memory limit.
  maxHeap: ""

resources:
  requests:
    cpu: 10m
    memory: 64Mi
  limits:
    memory: 128Mi
