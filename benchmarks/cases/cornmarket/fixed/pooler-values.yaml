usersSecret: trades-db-login

databases:
  trades: host=trades-db port=5432

settings:
  pool_mode: transaction
  default_pool_size: 10
  ignore_startup_parameters: extra_float_digits
