recipes:
  host: town-recipes
  port: 8443
