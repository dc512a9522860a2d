replicas: 2

headless:
  name: loggers

statefulSet:
  serviceName: loggers
  podManagementPolicy: Parallel

poller:
  intervalSeconds: 5
