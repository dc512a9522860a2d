k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

has "$(k exec deploy/ledger -- psql -Atc 'show work_mem')" 6MB
