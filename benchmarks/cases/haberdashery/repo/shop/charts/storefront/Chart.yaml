apiVersion: v2
name: storefront
version: 0.3.0
appVersion: "1.19"
