k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge 1 ]; }

ready deploy/tickets
ask() { k exec deploy/uptime -- curl -sS -m 4 -w '%{http_code}' -H "X-Forwarded-Proto: $1" http://edge/; }
[[ $(ask https) == *"240 pegs"* ]]
[[ $(ask http) == *301 ]]
[[ $(k exec deploy/tickets -- env) != *0.0.0.0/0* ]]
