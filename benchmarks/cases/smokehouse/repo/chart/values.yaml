image: python:3.11-slim

recipes:
  host: recipes
  port: 443
  tls: true

extraEnv: []
