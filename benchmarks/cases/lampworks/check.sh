k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec deploy/queue -- sh -c 'timeout 5 redis-cli -h queue ping; REDISCLI_AUTH=$REDIS_PASSWORD timeout 5 redis-cli -h queue config get appendonly maxmemory tcp-keepalive' | tr '\n' ' ')
for part in NOAUTH 'appendonly yes' 'maxmemory 67108864' 'tcp-keepalive 60'; do has "$out" "$part"; done
