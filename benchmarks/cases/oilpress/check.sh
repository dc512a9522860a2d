k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec deploy/metrics -- timeout 5 wget -qO- 'http://metrics:9090/api/v1/targets?state=active')
has "$out" '"health":"up"'
has "$out" '"scrapeInterval":"5s"'
