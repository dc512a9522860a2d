k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge 1 ]; }

ready deploy/front
ask() { k exec deploy/bench-tablet -- curl -fsS -m 4 -i "http://front/$1"; }
[[ $(ask login) == *session_1=*"signed in"* ]]
[[ $(ask parts) == *felloes* ]]
