k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 4 wget -qO- "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text

ready deploy/queue-stats
fetch deploy/queue-stats http://queue-stats:9102/metrics visa_queue_length
for probe in liveness readiness; do
  fetch deploy/queue-stats "http://queue-stats:9102$(k get deploy queue-stats -o jsonpath="{..${probe}Probe.httpGet.path}")" ''
done
