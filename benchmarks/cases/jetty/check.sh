k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge 1 ]; }

ready deploy/tides-redis
cli() { k exec deploy/gauge -- timeout 4 redis-cli -h tides-redis --user gauge "$@"; }
[[ $(cli publish tides.live 3.4) =~ ^[0-9]+$ ]]
[[ $(cli set tides:height 3.4) == OK ]]
[[ $(cli get moorings:1) == *NOPERM* ]]
[[ $(k exec deploy/tides-redis -- redis-cli get tides:height) == *NOAUTH* ]]
