k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 5 wget -qO- "${@:4}" "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text, wget's flags

ready deploy/floor
fetch deploy/floor http://floor/ "floor 1: 62 C"
[[ $(k get deploy/floor -o jsonpath='{..capabilities.drop}') == *ALL* ]]
for added in $(k get deploy/floor -o jsonpath='{..capabilities.add[*]}'); do
  [[ $added =~ ^(CHOWN|SETGID|SETUID|NET_BIND_SERVICE|DAC_OVERRIDE|KILL)$ ]]
done
