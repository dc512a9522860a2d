k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec deploy/site -- timeout 5 wget -SqO- http://site:8080/whats-on 2>&1)
has "$out" 'This month'
has "$out" 'X-Frame-Options: DENY'
