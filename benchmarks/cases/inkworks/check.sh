k() { kubectl -n "$NS" "$@"; }

k wait --for=condition=Complete job/load-pigments --timeout=4s
[[ $(k logs job/load-pigments -c loader) == *"86 pigments loaded"* ]]
