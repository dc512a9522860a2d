# generated from .env
apiVersion: v1
kind: ConfigMap
metadata:
  name: dispatch-env
data:
  NODE_ENV: production
  QUEUE_URL: redis://jobs-queue:6379/2
  QUEUE_NAME: pallets
  TZ: Europe/Lisbon
