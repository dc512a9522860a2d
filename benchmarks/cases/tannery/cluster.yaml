apiVersion: v1
kind: ConfigMap
metadata:
  name: hides-0.22.1
  labels: {app.kubernetes.io/managed-by: release-pipeline}
immutable: true
data:
  entrypoint.sh: |
    echo "Starting hides 0.22.1"
    mkdir -p /tmp/site && echo "<title>$HIDES_TITLE</title>" > /tmp/site/index.html
    exec python3 -u -m http.server -d /tmp/site "${HIDES_PORT:-8000}"
