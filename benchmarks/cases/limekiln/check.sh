k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge 1 ]; }
fetch() { body=$(k exec "$1" -- timeout 4 wget -qO- "${@:4}" "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text, wget's flags

ready deploy/gateway
fetch deploy/gateway 'http://gateway/upload?c=900' stored --header 'device_token: made-up-token'
[[ $(k exec deploy/gateway -- timeout 4 wget -qO- 'http://gateway/upload?c=900' 2>&1 || true) == *401* ]]
