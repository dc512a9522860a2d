k() { kubectl -n "$NS" "$@"; }

k get job trial || k create job trial --from=cronjob/heat-report
k wait --for=condition=complete job/trial --timeout=10s
[[ $(k logs job/trial) == *'3 heats, mean tap temperature 1549'* ]]
