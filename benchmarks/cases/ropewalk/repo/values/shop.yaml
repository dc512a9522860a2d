config:
  maxmemory: 16mb
