recipes:
  host: quay-recipes
  port: 8080
  tls: "false"
