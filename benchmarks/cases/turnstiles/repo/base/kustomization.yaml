apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: turnstiles
resources:
- deployment.yaml
- service.yaml
