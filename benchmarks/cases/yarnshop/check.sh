k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 4 wget -qO- "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text

ready deploy/shop
k wait --for=condition=Complete job/seed-colours job/smoke-test --timeout=4s
fetch deploy/cache http://shop/ Welcome
[ "$(k exec deploy/cache -- redis-cli scard colours)" = 3 ]
