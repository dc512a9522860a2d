additionalArguments:
  - --entrypoints.metrics.address=:9100
  - --metrics.prometheus=true
  - --metrics.prometheus.entrypoint=metrics

routes:
  http:
    routers:
      quotes:
        entryPoints: [web]
        rule: PathPrefix(`/`)
        service: quotes
    services:
      quotes:
        loadBalancer:
          servers:
            - url: http://quotes:8080
