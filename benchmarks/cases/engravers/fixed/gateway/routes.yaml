apiVersion: v1
kind: ConfigMap
metadata:
  name: gateway-routes
data:
  routes.yml: |
    http:
      routers:
        shop:
          rule: Host(`www.engravers.example`)
          service: shop
        media:
          rule: Host(`www.engravers.example`) && PathPrefix(`/media/`)
          service: media
      services:
        shop:
          loadBalancer:
            servers:
              - url: http://shop:8080
        media:
          loadBalancer:
            passHostHeader: false
            servers:
              - url: http://media-store:8080
