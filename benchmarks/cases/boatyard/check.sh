k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 4 wget -qO- "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text

ready statefulset/berths
fetch deploy/berth-store http://berths:9011/status '"free": 42'
[[ $(k get statefulset berths -o jsonpath='{.spec.template.spec.initContainers}') == *berth-store* ]]
