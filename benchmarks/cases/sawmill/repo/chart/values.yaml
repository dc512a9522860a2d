image:
  repository: python
  tag: 3.12-slim

site: ""

uploads:
  # largest accepted file, in bytes
  maxBytes: 500000
  keepDays: 30

resources:
  requests:
    cpu: 10m
    memory: 24Mi
