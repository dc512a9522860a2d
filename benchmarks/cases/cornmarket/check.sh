k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

has "$(k exec deploy/postgres-exporter -- sh -c 'timeout 8 wget -qO- http://postgres-exporter:9187/metrics | grep ^pg_up')" 'pg_up 1'
