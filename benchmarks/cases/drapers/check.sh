k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec deploy/orderdesk -- sh -c 'timeout 5 wget -qO- http://orderdesk:8080/ && tr "\0" " " </proc/1/cmdline')
for part in 'Order desk' -Xmx128m -Duser.timezone=Europe/London; do has "$out" "$part"; done
