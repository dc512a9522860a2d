k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 5 wget -qO- "${@:4}" "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text, wget's flags

ready deploy/bookings
allowed() { k exec deploy/bookings -- timeout 5 wget -S -O /dev/null --header "Origin: $1" http://bookings/tables 2>&1; }
[[ $(allowed https://www.alehouse.example) == *"Access-Control-Allow-Origin"* ]]
[[ $(allowed https://staff.alehouse.example) == *"Access-Control-Allow-Origin"* ]]
[[ $(allowed https://other.example) != *"Access-Control-Allow-Origin"* ]]
