k() { kubectl -n "$NS" "$@"; }
ready() { k rollout status "$1" --timeout=4s; [ "$(k get "$1" -o jsonpath='{.status.readyReplicas}')" -ge "${2:-1}" ]; }
fetch() { body=$(k exec "$1" -- timeout 5 wget -qO- "${@:4}" "$2"); [[ $body == *"$3"* ]]; }  # from, URL, expected text, wget's flags

[[ $(k logs deploy/shift-digest --tail=3) == *"staves steamed: 32"* ]]
for right in "get secrets" "delete pods" "create pods"; do
  [ "$(k auth can-i $right --as "system:serviceaccount:$NS:shift-digest")" = no ]
done
