namespace: signalbox
resources:
  - ../../base
components:
  - ../../components/reloader
