headless:
  name: north-loggers

statefulSet:
  serviceName: north-loggers

poller:
  intervalSeconds: 3
