k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge 1 ]; }
logged() { [[ $(k logs "$1" --tail="${3:-2}") == *"$2"* ]]; }  # workload, expected text, number of last lines

ready deploy/stock-replica
logged deploy/silo-report tonnes=412
[[ $(k exec deploy/stock-replica -- redis-cli info replication) == *master_link_status:up* ]]
[[ $(k exec deploy/stock-replica -- env -u REDISCLI_AUTH redis-cli get silo:3) == *NOAUTH* ]]
