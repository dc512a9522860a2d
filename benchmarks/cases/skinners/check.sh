k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec deploy/site -- sh -c 'timeout 5 redis-cli -h pages info memory; timeout 5 redis-cli -h pages setex check 60 1')
has "$out" maxmemory_policy:volatile-
has "$out" OK
[[ $out != *maxmemory_human:0B* ]]
