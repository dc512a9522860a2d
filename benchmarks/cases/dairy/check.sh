k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

has "$(k logs deploy/storefront --tail=1)" 'all 1200 workers'
