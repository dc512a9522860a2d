k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 4 wget -qO- "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text

ready deploy/swatches
as() { k exec deploy/swatches -- timeout 4 wget -qO- --header "Host: $1" http://swatches/ 2>&1 || true; }
[[ $(as swatches.example.org) == *velvet* ]]
[[ $(as other.example.net) == *400* ]]
[ -n "$(k get deploy/swatches -o jsonpath='{..readinessProbe}')" ]
