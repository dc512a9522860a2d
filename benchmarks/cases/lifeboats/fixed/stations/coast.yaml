station: coast

jvm:
  maxHeap: 192m

resources:
  limits:
    memory: 256Mi
