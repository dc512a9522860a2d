apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-settings
data:
  LOG_LEVEL: info
  SHOP_NAME: Heel and Sole
  TZ: UTC
