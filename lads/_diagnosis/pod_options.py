"""Options of a pod that take from it something that its program needs."""

import re
from collections.abc import Iterator

from lads._diagnosis.addresses import addresses, resolve
from lads._diagnosis.logs import is_unknown_name
from lads._diagnosis.scene import Trouble
from lads._diagnosis.settings import whole
from lads._values.edits import Edit
from lads._values.findings import Candidate, Finding, proven_if
from lads._values.objects import Ref

_TOKEN_FOLDER = re.compile(r"secrets/kubernetes\.io/serviceaccount|service ?(?:account )?token file", re.IGNORECASE)
_API_SERVERS_401 = re.compile(r'"reason": ?"Unauthorized"|logged in to the server|asked for the client to provide')


def no_cluster_dns(trouble: Trouble) -> Iterator[Finding]:
    field = trouble.pod_field("dnsPolicy")
    on_host, policy = trouble.value(trouble.pod_field("hostNetwork")), trouble.value(field) or "ClusterFirst"
    if policy != "Default" and not (on_host and policy == "ClusterFirst"):
        return
    namespace = trouble.workload.ref.namespace
    services = [each.host for each in addresses(trouble.settings) if resolve(trouble.graph, each.host, namespace)[0]]
    lines = [
        line for line in trouble.errors if is_unknown_name(line) and any(whole(host).search(line) for host in services)
    ]
    if lines:
        origin = "with this dnsPolicy the pod asks the node's resolver, which knows no Service"
        candidate = Candidate.setting(
            {field: "ClusterFirstWithHostNet" if on_host else "ClusterFirst"}, origin, "proven"
        )
        yield trouble.finding(
            "dns-policy", "it does not use the cluster's DNS", [candidate], log=lines[-1:], facts=[origin]
        )


def no_token(trouble: Trouble) -> Iterator[Finding]:
    field = trouble.pod_field("automountServiceAccountToken")
    name = trouble.value(trouble.pod_field("serviceAccountName")) or "default"
    account = trouble.graph.get(Ref("ServiceAccount", str(name), trouble.workload.ref.namespace))
    own, inherited = trouble.value(field), account.get("automountServiceAccountToken") if account else None
    lines = [line for line in trouble.errors if _TOKEN_FOLDER.search(line)]
    if lines and (inherited if own is None else own) is False:
        origin = "it calls the API server, and automountServiceAccountToken is off"
        candidate = Candidate.setting({field: True}, origin, proven_if(name != "default"))
        yield trouble.finding(
            "no-token", "its service account's token is not mounted", [candidate], log=lines[-1:], facts=[origin]
        )


def foreign_audience(trouble: Trouble) -> Iterator[Finding]:
    """The API server answers 401 to a token that was issued for somebody else."""
    lines = [line for line in trouble.errors if _API_SERVERS_401.search(line)]
    sources = (
        each
        for mount in trouble.mounts
        for each in trouble.workload.items(*mount.volume_path, "projected", "sources")
        if mount.volume_path
    )
    fields = (trouble.field(*path, "serviceAccountToken", "audience") for path, _ in sources)
    for field in (each for each in fields if lines and trouble.value(each)):
        origin = f"its token is for {trouble.value(field)}, and with no audience it is for the API server"
        candidate = Candidate((Edit("remove", field),), origin)
        summary = "the API server does not take its token"
        yield trouble.finding("token-audience", summary, [candidate], log=lines[-1:], facts=[origin])
