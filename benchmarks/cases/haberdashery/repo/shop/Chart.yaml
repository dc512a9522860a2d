apiVersion: v2
name: shop
version: 1.4.0
dependencies:
  - name: storefront
    version: 0.3.0
  - name: baskets
    version: 0.1.2
