k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge 1 ]; }
logged() { [[ $(k logs "$1" --tail="${3:-2}") == *"$2"* ]]; }  # workload, expected text, number of last lines

ready deploy/cask-store
logged deploy/gauger "cask 118: OK" 1
cap=$(k exec deploy/cask-store -- redis-cli config get maxmemory | tail -1)
(( cap >= 8000000 && cap <= 96 * 1024 * 1024 ))
