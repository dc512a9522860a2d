apiVersion: v1
kind: LimitRange
metadata:
  name: tenant-defaults
  labels: {owner: platform}
spec:
  limits:
  - type: Container
    default: {memory: 64Mi}
    defaultRequest: {memory: 16Mi}
    max: {memory: 256Mi}
