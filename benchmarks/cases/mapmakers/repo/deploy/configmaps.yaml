apiVersion: v1
kind: ConfigMap
metadata:
  name: atlas
data:
  atlas.conf: |
    server {
      listen 8080;
      root /srv/layers;
      default_type application/json;
      location = /ping { access_log off; return 204; }
    }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: atlas-layers
data:
  index.json: '{"layers": ["contours", "footpaths"]}'
