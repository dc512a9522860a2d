apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: greenhouse

resources:
- ../../base

configMapGenerator:
- name: setpoints
  files:
  - setpoints.ini
