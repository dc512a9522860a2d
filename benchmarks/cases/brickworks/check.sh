k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 5 wget -qO- "${@:4}" "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text, wget's flags

ready deploy/tallies
[ "$(k exec deploy/pallet-counter -- timeout 4 redis-cli -h tallies get pallets)" -ge 1 ]
[[ $(k exec deploy/pallet-counter -- env -u REDISCLI_AUTH timeout 4 redis-cli -h tallies ping 2>&1) == *NOAUTH* ]]
