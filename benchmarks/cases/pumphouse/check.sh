k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 5 wget -qO- "${@:4}" "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text, wget's flags

ready statefulset/logger 2
polled=$(k logs deploy/poller --tail=4)
[[ $polled == *"logger-0: 2.4 m"* && $polled == *"logger-1: 2.4 m"* ]]
