image:
  tag: "15"

database: batches
existingSecret: batches-db

parameters:
  shared_buffers: 32MB
  wal_level: replica
  max_wal_senders: 5
  wal_keep_size: 1536MB
  log_min_duration_statement: 500
