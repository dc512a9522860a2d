k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge 1 ]; }

ready deploy/order-queue
cli() { k exec deploy/order-queue -- timeout 4 redis-cli -h order-queue "$@"; }
[[ $(cli set order:1 manila) == OK ]]
[[ $(cli config get appendonly) == *yes ]]
[[ $(cli config get rdbcompression) == *no ]]
