k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec deploy/catalogue-api -- sh -c 'for page in api/baskets baskets/7 app.js; do timeout 5 wget -qO- http://front:8080/$page; done')
for part in willow 'id="app"' 'fetch('; do has "$out" "$part"; done
