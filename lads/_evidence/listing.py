"""The objects and events of a live cluster, in one paged list for each kind. Secrets are not among the kinds."""

import re
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from lads._clients.cluster import ApiRefusal, Cluster, ServedKind
from lads._kube.status import read_event
from lads._values.errors import InputError
from lads._values.incidents import Evidence
from lads._values.objects import CLUSTER_SCOPED, Json, Ref, Resource, lookup

# Of Kubernetes' own groups, only these kinds bear on an incident. Of any other group, every kind may.
_BUILT_IN = {
    "": "Namespace Node Pod Service ConfigMap PersistentVolumeClaim PersistentVolume ServiceAccount ResourceQuota"
    " LimitRange ReplicationController Event",
    "apps": "Deployment ReplicaSet StatefulSet DaemonSet ControllerRevision",
    "batch": "CronJob Job",
    "discovery.k8s.io": "EndpointSlice",
    "networking.k8s.io": "Ingress IngressClass NetworkPolicy",
    "autoscaling": "HorizontalPodAutoscaler",
    "policy": "PodDisruptionBudget",
    "rbac.authorization.k8s.io": "Role RoleBinding ClusterRole ClusterRoleBinding",
    "storage.k8s.io": "StorageClass",
    "scheduling.k8s.io": "PriorityClass",
    "admissionregistration.k8s.io": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
}
KINDS = frozenset(" ".join(_BUILT_IN.values()).split())
_BOOKKEEPING = re.compile(
    r"(api(extensions|registration)|\w+\.apiserver|auth\w+|certificates|coordination|events|(\w+\.)?metrics|node|resource"
    r"|storagemigration)\.k8s\.io"
)
_CREDENTIALS = re.compile(r"Secret|\w*(Token|Password|SigningKey|Credentials?|Sessions?|AuthCode|OAuth2?Client)")
_MOST_OF_A_CUSTOM_KIND = 2000
_AT_ONCE = 12
# Deployment tools keep a copy of the whole object in these, some of them packed where redaction cannot look.
_COPIES = ("last-applied", "kapp.k14s.io/original", "objectset.rio.cattle.io/applied")


def holds_credentials(served: ServedKind) -> bool:
    """Login servers keep them in kinds of their own."""
    return _CREDENTIALS.fullmatch(served.kind) is not None


def is_read(served: ServedKind) -> bool:
    """A custom kind with the name of a built-in one is left out, since a `Ref` could not tell the two apart."""
    if served.group in _BUILT_IN:
        return served.kind in _BUILT_IN[served.group].split()
    is_about_other_things = served.kind.endswith("Report") or _BOOKKEEPING.fullmatch(served.group)
    is_left_out = served.kind in KINDS or holds_credentials(served) or is_about_other_things
    return "list" in served.verbs and not is_left_out


def read_state(cluster: Cluster, namespace: str, kinds: Collection[str] | None = None) -> Evidence:
    """One namespace and what is cluster-wide; every namespace if `namespace` is empty. It holds no logs."""
    served = [each for each in cluster.kinds() if is_read(each) and (kinds is None or each.kind in kinds)]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        lists = dict(zip(served, pool.map(lambda each: _read(cluster, each, namespace), served), strict=True))
    hidden = {kind for kind in KINDS if kinds is None or kind in kinds} - {each.kind for each in served}
    hidden |= {each.kind for each, bodies in lists.items() if bodies is None}
    hidden |= {
        each.kind for each in served if each.kind not in KINDS and len(lists[each] or ()) == _MOST_OF_A_CUSTOM_KIND
    }
    if hidden >= KINDS - CLUSTER_SCOPED:
        where, cure = (f"in {namespace}", "") if namespace else ("across namespaces", "Name one with -n, or ")
        cure = f"{cure}grant it `list`, as docs/live.md shows"
        raise InputError(f"the context '{cluster.context}' may list nothing {where}. {cure[0].upper()}{cure[1:]}")

    bodies = [body for listed in lists.values() for body in listed or () if not is_helm_release(body)]
    objects = {item.ref: item for item in (_resource(body) for body in bodies if body["kind"] != "Event")}
    events = []
    for body in (body for body in bodies if body["kind"] == "Event"):
        event, uid = read_event(body), lookup(body, ("involvedObject", "uid"))
        subject = objects.get(event.about)
        # An event outlives its object, and says nothing about a new one of the same name. A Node's has no real uid.
        if subject is None or uid in (None, subject.name, subject.get("metadata", "uid")):
            events.append(event)
    return Evidence(tuple(objects.values()), tuple(events), not_seen=frozenset({"Secret", *hidden}))


def _read(cluster: Cluster, served: ServedKind, namespace: str) -> list[Json] | None:
    is_custom = served.kind not in KINDS
    try:
        if served.kind == "Namespace" and namespace:
            # A Role may grant `get` on its own namespace, but never `list`.
            if body := cluster.get(served.api_version, served.kind, namespace):
                return [body]
            raise InputError(f"there is no namespace '{namespace}' on the cluster '{cluster.context}'")
        bodies = cluster.list(served.api_version, served.kind, namespace)
        return list(islice(bodies, _MOST_OF_A_CUSTOM_KIND if is_custom else None))
    except ApiRefusal as refusal:
        # A custom kind fails to list while its operator's conversion webhook is down.
        if refusal.status in (403, 404) or (is_custom and refusal.status != 401):
            return None
        raise


def _resource(body: Json) -> Resource:
    """The server gives a namespace to all that has one, so this holds for a kind that lads has never met."""
    metadata = trimmed(body)["metadata"]
    return Resource(Ref(body["kind"], metadata["name"], metadata.get("namespace", "")), body)


def is_helm_release(body: Json) -> bool:
    """Helm can be told to keep its releases, with every value, in ConfigMaps. They are Secrets in all but kind."""
    is_owned = lookup(body, ("metadata", "labels", "owner")) == "helm"
    return body["kind"] == "ConfigMap" and is_owned and lookup(body, ("data", "release")) is not None


def trimmed(body: Json) -> Json:
    metadata = body["metadata"]
    metadata.pop("managedFields", None)
    for key in [key for key in metadata.get("annotations") or () if any(copy in key for copy in _COPIES)]:
        del metadata["annotations"][key]
    if body["kind"] == "Node":
        body.get("status", {}).pop("images", None)
    return body
