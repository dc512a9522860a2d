k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }

ready deploy/grids
k wait --for=condition=complete job/load-grids --timeout=4s
[ "$(k exec deploy/grids -- redis-cli exists grid:0 grid:1 grid:2)" = 3 ]
