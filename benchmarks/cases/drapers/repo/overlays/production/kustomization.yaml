apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
configMapGenerator:
  - name: orderdesk
    behavior: merge
    literals:
      - CATALINA_OPTS=-Xmx128m -XX:TieredStopAtLevel=1 -XX:+UseConcMarkSweepGC -XX:CMSInitiatingOccupancyFraction=70 -XX:+UseCMSInitiatingOccupancyOnly -Duser.timezone=Europe/London
