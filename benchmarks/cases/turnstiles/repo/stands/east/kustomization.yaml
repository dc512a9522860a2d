apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: turnstiles-east
resources:
- ../../base
configMapGenerator:
- name: gate-settings
  literals:
  - STAND=east
  - LANES=10
