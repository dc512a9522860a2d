k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

has "$(k exec deploy/baskets -- sh -c 'timeout 5 wget -qO- http://redis-exporter:9121/metrics | grep ^redis_up')" 'redis_up 1'
