headless:
  name: north-loggers

poller:
  intervalSeconds: 3
