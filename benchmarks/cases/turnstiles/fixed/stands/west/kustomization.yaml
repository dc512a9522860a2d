apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: turnstiles
resources:
- ../../base
configMapGenerator:
- name: gate-settings
  literals:
  - STAND=west
  - LANES=6
