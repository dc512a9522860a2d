apiVersion: v1
kind: ConfigMap
metadata:
  name: bookings-env
data:
  BOOKINGS_LOG_LEVEL: INFO
  BOOKINGS_MAX_PARTY: "12"
  BOOKINGS_CORS_ORIGINS: https://www.alehouse.example,https://staff.alehouse.example
