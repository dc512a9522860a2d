k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec deploy/batches-db -- sh -c 'PGPASSWORD=$POSTGRES_PASSWORD timeout 8 psql -h batches-db -U postgres batches -Atc "select setting from pg_settings where name = \$\$wal_keep_size\$\$"')
[ "$out" -ge 1536 ]
