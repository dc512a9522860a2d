k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

has "$(k exec deploy/edge -- timeout 5 wget -qO- http://edge:8080/today)" 'safe to cross'
