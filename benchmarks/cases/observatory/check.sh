k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge 1 ]; }
fetch() { body=$(k exec "$1" -- timeout 4 wget -qO- "${@:4}" "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text, wget's flags

ready deploy/plate-index
fetch deploy/plate-index http://plate-index/ "1 plates"
k exec deploy/plate-index -- test -s /var/lib/plates/index.db
