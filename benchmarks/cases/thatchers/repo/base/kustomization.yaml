apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - estimator.yaml
  - reed-prices.yaml
configMapGenerator:
  - name: estimator-env
    literals:
      - RETRY_SECONDS=3
