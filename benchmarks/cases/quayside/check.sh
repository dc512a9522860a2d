k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 4 wget -qO- "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text

ready deploy/berths
[[ $(k exec deploy/berths -- timeout 4 wget -qO- --header 'Authorization: Bearer x' http://berths/) == *free_berths* ]]
[[ $(k exec deploy/berths -- timeout 4 wget -qO- http://berths/ 2>&1 || true) == *401* ]]
[ -n "$(k get deploy/berths -o jsonpath='{..livenessProbe}')" ]
[ -n "$(k get deploy/berths -o jsonpath='{..readinessProbe}')" ]
