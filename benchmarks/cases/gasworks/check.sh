k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 5 wget -qO- "${@:4}" "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text, wget's flags

ready deploy/handbook
page=$(k exec deploy/link-checker -- curl -sSLi -m 4 http://handbook/safety)
[[ $page == *"Purging a main"* && $page != *:8080* ]]
fetch deploy/link-checker http://handbook/ 'href="/safety"'
