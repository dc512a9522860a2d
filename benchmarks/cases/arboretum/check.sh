k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec deploy/web -- sh -c 'for page in "" guides/oaks.txt rota/week.txt; do timeout 5 wget -qO- http://web:8080/$page 2>&1; done; true')
has "$out" 'It works'
has "$out" 'The oak walk'
[[ $out != *'Gate duty'* ]]
