namespace: signalbox-mainline
resources:
  - ../../base
replicas:
  - name: panel
    count: 2
