namespace: joinery
resources:
  - ../base
images:
  - name: alpine
    newTag: "3.20"
patches:
  - path: pricing.yaml
