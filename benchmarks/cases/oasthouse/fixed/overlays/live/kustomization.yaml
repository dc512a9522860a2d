apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../apps/floor
components:
  - ../../components/hardening
patches:
  - target:
      kind: Deployment
      name: floor
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/securityContext/capabilities/add
        value: [CHOWN, SETGID, SETUID]
