k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 4 wget -qO- "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text

ready deploy/inspections-server
ready deploy/inspections-worker 2
k exec deploy/uptime -- sh -c 'for i in $(seq 25); do timeout 3 wget -qO- http://edge/api/due | grep -q piers_due || exit 1; done'
