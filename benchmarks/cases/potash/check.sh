k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec deploy/scraper -- sh -c 'timeout 8 wget -qO- "http://blackbox:9115/probe?module=price_quote&target=http://pricing:8080/quote" | grep -e ^probe_success -e ^probe_http_status')
has "$out" 'probe_success 1'
has "$out" 'probe_http_status_code 200'
