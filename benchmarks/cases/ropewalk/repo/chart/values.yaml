image: redis:7.0

# Lines of redis.conf
config:
  dir: /data
  maxmemory: 32mb
  protected-mode: "no"
