k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge 1 ]; }
logged() { [[ $(k logs "$1" --tail="${3:-2}") == *"$2"* ]]; }  # workload, expected text, number of last lines

ready deploy/mist-control
logged deploy/sensor acknowledged
logged deploy/mist-control "stored reading" 8
