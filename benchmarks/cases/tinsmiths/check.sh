k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec deploy/scraper -- sh -c 'timeout 5 wget -qO- http://front-door:8000/; timeout 5 wget -qO- http://front-door:9100/metrics | grep ^traefik_config')
has "$out" 'Ask for a quote'
has "$out" traefik_config_reloads_total
