k() { kubectl -n "$NS" "$@"; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in: ${1:0:300}"; return 1; }; }

goes() { k exec deploy/alertmanager -- amtool --alertmanager.url=http://alertmanager:9093 config routes test alertname=Check "$@"; }
out=$(goes severity=critical)
has "$out" pager
has "$out" audit-log
out=$(goes severity=warning team=estates)
has "$out" estates-desk
has "$out" audit-log
[[ $out != *pager* ]]
