k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

get() { k exec deploy/shop -- timeout 5 wget -qO- --header 'Host: www.engravers.example' "http://gateway:8000$1"; }
has "$(get /media/crest.svg)" '<svg'
has "$(get /)" 'Welcome to www.engravers.example'
