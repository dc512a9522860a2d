apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
configMapGenerator:
  - name: table-plan
    behavior: merge
    literals:
      - |
        tables.ini=[seating]
        tables = 22
        sitting_minutes = 75

        [hours]
        opens = 10:00
        closes = 17:30
