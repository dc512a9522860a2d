k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 5 wget -qO- "${@:4}" "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text, wget's flags

read -r minute hour day month weekday <<< "$(k get cronjob/winding-report -o jsonpath='{.spec.schedule}')"
[[ $minute == 15 && $hour =~ ^0?6$ && $day =~ ^[*?]$ && $month == '*' ]]
[[ ${weekday^^} =~ ^(MON-FRI|1-5|1,2,3,4,5|MON,TUE,WED,THU,FRI)$ ]]
k get job/by-hand || k create job by-hand --from=cronjob/winding-report
k wait --for=condition=Complete job/by-hand --timeout=8s
[[ $(k logs job/by-hand) == *"7 clocks written"* ]]
