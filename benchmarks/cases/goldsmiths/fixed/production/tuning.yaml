apiVersion: v1
kind: ConfigMap
metadata:
  name: assay-db-tuning
data:
  postgresql.conf: |
    listen_addresses = '*'
    max_connections = 60
    shared_buffers = 48MB
    work_mem = 6MB
    random_page_cost = 1.1
    log_min_duration_statement = 250
    timezone = 'UTC'
