namespace: joinery-retail
resources:
  - ../base
replicas:
  - name: quotes
    count: 2
