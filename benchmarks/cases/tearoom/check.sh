k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge 1 ]; }
fetch() { body=$(k exec "$1" -- timeout 4 wget -qO- "${@:4}" "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text, wget's flags

ready deploy/table-plan
fetch deploy/table-plan http://table-plan/ "10:00-17:30, 22 tables, 75 minutes"
