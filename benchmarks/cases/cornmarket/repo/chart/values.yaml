image:
  repository: edoburu/pgbouncer
  tag: "1.18.0"

usersSecret: ""
databases: {}

# The [pgbouncer] section
settings:
  listen_addr: 0.0.0.0
  listen_port: 6432
  auth_type: scram-sha-256
  auth_file: /etc/pgbouncer-users/userlist.txt
  pool_mode: session
  max_client_conn: 100

resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 128Mi
