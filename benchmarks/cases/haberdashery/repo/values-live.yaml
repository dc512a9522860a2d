baskets:
  image:
    tag: 7.2

storefront:
  replicas: 1
  image:
    tag: 1.20
