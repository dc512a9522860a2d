resources:
  - panel.yaml
configMapGenerator:
  - name: panel-nginx
    files:
      - default.conf
