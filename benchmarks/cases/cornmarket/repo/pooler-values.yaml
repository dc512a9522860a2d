usersSecret: trades-db-login

databases:
  trades: host=trades-db port=5432

settings:
  pool_mode: transaction
  default_pool_size: 10
