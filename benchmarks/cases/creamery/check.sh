k() { kubectl -n "$NS" "$@"; }

k rollout status daemonset/vat-agent --timeout=4s
log=$(k logs daemonset/vat-agent)
[[ $log == *'site=north-shed interval=5 keep_days=14'* && $log == *'polled vats'* ]]
