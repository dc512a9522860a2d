k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec deploy/prometheus -- timeout 5 wget -qO- http://prometheus:9090/api/v1/rules)
has "$out" '"name":"TankTooWarm"'
