apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - tuning.yaml
patches:
  - path: use-tuning.yaml
