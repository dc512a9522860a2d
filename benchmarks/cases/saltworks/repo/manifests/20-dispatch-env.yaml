# generated from .env
apiVersion: v1
kind: ConfigMap
metadata:
  name: dispatch-env
data:
  NODE_ENV: production
  QUEUE_URL: redis://127.0.0.1:6379/2
  QUEUE_NAME: pallets
  TZ: Europe/Lisbon
