k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec deploy/flags -- sh -c 'export ETCDCTL_ENDPOINTS=http://flags:2379; etcdctl put check 1 && etcdctl member list')
has "$out" started
[[ $out != *localhost* && $out != *127.0.0.1* && $out != *0.0.0.0* ]]
