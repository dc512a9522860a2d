image:
  repository: traefik
  tag: "v2.11"

additionalArguments: []

# Rendered as traefik.yml
staticConfig:
  global:
    checkNewVersion: false
  log:
    level: INFO
  entryPoints:
    web:
      address: ":8000"
  ping:
    entryPoint: web
  providers:
    file:
      filename: /etc/traefik/routes.yml

# Rendered as routes.yml
routes: {}

resources:
  requests:
    cpu: 10m
    memory: 32Mi
  limits:
    memory: 192Mi
