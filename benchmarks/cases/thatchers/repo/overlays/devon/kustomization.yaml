apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
configMapGenerator:
  - name: estimator-env
    behavior: merge
    envs:
      - devon.env
