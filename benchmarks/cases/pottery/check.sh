k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 4 wget -qO- "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text

k rollout status ds/kiln-exporter --timeout=4s
fetch ds/kiln-exporter http://127.0.0.1:9417/metrics 'kiln="gas-2"'
fetch ds/kiln-exporter http://127.0.0.1:9417/metrics 'kiln="electric-1"'
