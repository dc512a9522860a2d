# As shipped by the pump vendor; replaced with each of their releases
apiVersion: v1
kind: ConfigMap
metadata:
  name: pump-scripts
data:
  run.sh: |
    echo "$(date +%T,000) INFO  [pumps.server] (main) Pump Control 7.1 started, 4 pumps registered"
    n=0
    while true; do
      n=$((n + 1))
      echo $n > /tmp/cycle.new && mv /tmp/cycle.new /tmp/cycle
      [ $((n % 5)) = 0 ] && echo "$(date +%T,000) INFO  [pumps.loop] (worker-1) cycle $n, basin level steady"
      sleep 1
    done
  alive.sh: |
    first=$(cat /tmp/cycle)
    sleep 3
    [ "$(cat /tmp/cycle)" != "$first" ]
