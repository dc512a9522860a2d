config:
  maxmemory: 48mb
  appendonly: "yes"
  appendfsync: everysec
  rdbcompression: "no"
