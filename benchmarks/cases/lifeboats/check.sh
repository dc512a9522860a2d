k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 5 wget -qO- "${@:4}" "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text, wget's flags

ready deploy/call-out
fetch deploy/call-out http://call-out/ "station coast"
[ "${body##* }" -le 256 ]  # the heap, in MiB, fits the container
[[ $(k get deploy/call-out -o jsonpath='{..limits.memory}') =~ ^(256Mi|256M|268435456)$ ]]
