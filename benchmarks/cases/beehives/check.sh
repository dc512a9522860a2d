k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

k exec deploy/scales -- timeout 4 mosquitto_pub -h broker -p 1883 -q 1 -t check -m 1
out=$(k exec deploy/scales -- sh -c '{ printf "GET /mqtt HTTP/1.1\r\nHost: broker\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Protocol: mqtt\r\n\r\n"; sleep 2; } | timeout 4 nc broker 9001; true')
has "$out" 'HTTP/1.1 101'
