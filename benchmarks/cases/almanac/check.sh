k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }

ready deploy/web
ready deploy/indexer
[[ $(k logs deploy/indexer) == *indexed* ]]
[ "$(k get pdb indexer -o jsonpath='{.status.expectedPods}')" = 1 ]
