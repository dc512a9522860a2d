image:
  repository: redis
  tag: 7-alpine
