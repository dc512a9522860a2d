k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 5 wget -qO- "${@:4}" "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text, wget's flags

ready deploy/press-monitor
fetch deploy/press-monitor http://press-monitor/ "press 2 running"
fetch deploy/press-monitor http://press-monitor:9102/metrics press_bar
probed=$(k get deploy/press-monitor -o jsonpath='{..livenessProbe.httpGet.port}')
[[ $probed == 9102 || $probed == "$(k get deploy/press-monitor -o jsonpath='{..ports[?(@.containerPort==9102)].name}')" ]]
[ -n "$probed" ]
