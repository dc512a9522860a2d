k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }

ready deploy/stock-sync
k exec deploy/stock-sync -- grep -q shackles /tmp/stock.json
