k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k exec -i deploy/dispatch -- sh <<'END'
ask() { { printf 'CONNECT {"verbose":false,"user":"dispatch","pass":"%s"}\r\nSUB reply 1\r\nPUB $JS.API.INFO reply 0\r\n\r\n' "$1"; sleep 1; } | timeout 4 nc bus 4222; }
ask "$NATS_PASSWORD"
ask wrong
true
END
)
has "$out" '"max_streams"'
has "$out" 'Authorization Violation'
[[ $out != *'not enabled'* ]]
