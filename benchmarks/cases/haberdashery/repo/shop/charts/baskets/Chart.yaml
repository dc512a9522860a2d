apiVersion: v2
name: baskets
version: 0.1.2
