k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }

ready statefulset/passes
[ "$(k get pvc data-passes-0 -o jsonpath='{.status.phase}')" = Bound ]
