k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }

ready deploy/rides-api
ready deploy/rides-matcher 2
sleep 2  # let every ready pod reach the Service's rules
k exec deploy/mobile-bff -- sh -ec 'for i in $(seq 20); do timeout 2 wget -qO- http://rides/v1/offers | grep -q seats; done'
