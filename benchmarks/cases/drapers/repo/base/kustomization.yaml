apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - tomcat.yaml
configMapGenerator:
  - name: orderdesk
    literals:
      - CATALINA_OPTS=-Xmx96m -XX:TieredStopAtLevel=1
