k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

has "$(k exec deploy/uptime -- timeout 8 wget -qO- 'http://proxy:8080/search?years=all')" '3 entries'
