k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }

ready statefulset/pump-control
[ "$(k get pod pump-control-0 -o jsonpath='{.status.containerStatuses[0].restartCount}')" = 0 ]
[ "$(k exec pump-control-0 -- cat /tmp/cycle)" -ge 20 ]
# The probe is still there, and has time to finish
probe=$(k get pod pump-control-0 -o jsonpath='{.spec.containers[0].livenessProbe.exec.command}')
[ -n "$probe" ]
[[ $probe != *alive.sh* ]] || [ "$(k get pod pump-control-0 -o jsonpath='{..livenessProbe.timeoutSeconds}')" -ge 4 ]
