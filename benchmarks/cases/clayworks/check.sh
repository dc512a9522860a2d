k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

server=$(k get service resolver -o 'jsonpath={.spec.clusterIP}')
out=$(k exec deploy/resolver -- sh -c "for name in kiln-control.service.consul glaze-mixer.service.consul labels.workshop.example; do timeout 4 nslookup -type=a \$name. $server; done")
for address in 192.0.2.41 192.0.2.42 192.0.2.10; do has "$out" $address; done
