k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

out=$(k logs deploy/mail-relay)
has "$out" 'To: duty@peatworks.example'
has "$out" DryerOverheating
