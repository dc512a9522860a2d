"""Names: of objects, as people type and mistype them, and of hosts, as cluster DNS reads them."""

import re
from collections.abc import Container, Iterable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from lads._values.errors import InputError
from lads._values.objects import Ref

DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"

_SHORT_NAMES = {
    "po": "Pod", "deploy": "Deployment", "rs": "ReplicaSet", "sts": "StatefulSet", "ds": "DaemonSet", "cj": "CronJob",
    "svc": "Service", "ing": "Ingress", "cm": "ConfigMap", "sa": "ServiceAccount", "pvc": "PersistentVolumeClaim",
    "hpa": "HorizontalPodAutoscaler", "pdb": "PodDisruptionBudget", "no": "Node",
}  # fmt: skip
_KINDS = _SHORT_NAMES | {
    kind.lower() + plural: kind
    for kind in (*_SHORT_NAMES.values(), "Job", "Secret", "Role", "RoleBinding")
    for plural in ("", "s", "es")
}
# Kubernetes leaves vowels and the digits 0, 1 and 3 out of the names that it makes up.
_MADE_UP = "[bcdfghjklmnpqrstvwxz24-9]"
_OWNED_NAMES = (
    ("Pod", re.compile(rf"(.+)-\d{{8}}-{_MADE_UP}{{5}}"), "CronJob"),
    ("Pod", re.compile(rf"(.+)-{_MADE_UP}{{6,10}}-{_MADE_UP}{{5}}"), "Deployment"),
    ("ReplicaSet", re.compile(rf"(.+)-{_MADE_UP}{{6,10}}"), "Deployment"),
)

LOOPBACK = ("localhost", "127.0.0.1")
CLUSTER_DOMAIN = re.compile(r"\.svc(\.cluster\.local)?\.?$")
_WITH_NAMESPACE = re.compile(rf"(?<![\w-])(?=({DNS_LABEL})\.({DNS_LABEL})(?![\w-])(\.svc\b)?)")
_BARE_HOST = re.compile(
    rf"(?:://|@|lookup )({DNS_LABEL})(?![\w.-])|(?<![\w./-])({DNS_LABEL}):\d{{2,5}}\b|'value': '({DNS_LABEL})'"
)
_HOST = r"([a-z0-9][a-z0-9.-]*[a-z0-9])(?![\w$({-])"
_IN_URL_OR_FLAG = re.compile(rf"://(?:[^/@\s]*@)?{_HOST}|(?:\s-h|--host(?:name)?)[ =]{_HOST}")
_HOST_SETTING = re.compile(r"(HOST|HOSTNAME|ADDR|ADDRESS|SERVER|ENDPOINT|BROKER)S?$", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"""([\w.-]+)["']?[ \t]*[=:][ \t]*["']?([^\s"']+)""")
_NO_PEER = re.compile(r"localhost|127\.[\d.]+|0\.0\.0\.0|\d+|true|false")
_DOTTED_NAME = re.compile(r"[a-z0-9][a-z0-9-]*(?:\.[a-z0-9][a-z0-9-]*)*")
_HOST_OR_IP = r"(?P<host>[a-z][a-z0-9_.-]*[a-z0-9]|\d+\.\d+\.\d+\.\d+)(?![\w$-])"
_ENDPOINTS = (
    re.compile(rf"(?P<scheme>\w+)://(?:[^\s/@]*@)?(?P<member>\$\{{?\w+\}}?\.)?{_HOST_OR_IP}(?::(?P<port>\d{{2,5}}))?"),
    re.compile(rf"(?<![\w./$-]){_HOST_OR_IP}:(?P<port>\d{{2,5}})(?![\w.])"),
    re.compile(
        rf"(?:\s-h|--host|nslookup|nc(?: -\w+(?: \d+)?)*|^\s*\w*host\w*\s*[:=])"
        rf"[ =]\"?{_HOST_OR_IP}(?:(?: -p)? (?P<port>\d{{2,5}}))?",
        re.MULTILINE,
    ),
)
_HOST_VARIABLE = re.compile(
    r"(\w*?)_?(?:HOST(?:NAME)?|SERVER|SERVICE(?:_NAME)?|ADDR(?:ESS)?|ENDPOINT|UPSTREAM|BACKEND)", re.IGNORECASE
)
_DOTTED_HOST = re.compile(r"(?:://(?:[^\s/@]*@)?|(?<![\w./-])(?=[\w.-]+:\d))((?:[\w-]+\.)+[\w-]+)")
_LOCAL_HOST = re.compile(r"0\.0\.0\.0|127\.[\d.]+|.*\.(?:svc|local|localhost)")
_DEFAULT_PORTS = {"http": 80, "https": 443, "redis": 6379}


def is_target(text: str) -> bool:
    """Else it is words. A slip such as `deploy/` still counts, and gets its error."""
    return re.fullmatch(r"\s*[\w.-]+ ?/ ?[^\s/]*\s*", text) is not None


def read_target(text: str, namespace: str) -> Ref:
    typed, _, name = (part.strip() for part in text.partition("/"))
    if not typed or not is_name(name.lower()):
        raise InputError(f"the target {text!r} is not of the form Kind/name, as in Deployment/web")
    return Ref.scoped(kind_of(typed), name.lower(), namespace)


def read_namespace(text: str) -> str:
    if not is_namespace(name := text.strip().lower()):
        raise InputError(f"{text!r} is not the name of a namespace, which has up to 63 of a-z, 0-9 and '-'")
    return name


def kind_of(typed: str) -> str:
    """The kind for a word that kubectl would take, such as `deploy` or `deployments.apps`."""
    return _KINDS.get(typed.strip().lower().partition(".")[0], typed.strip())


def is_namespace(text: str) -> bool:
    return bool(re.fullmatch(DNS_LABEL, text))


def is_name(text: str) -> bool:
    """Names end up in URLs and in commands that lads suggests, so none may pass for a path or a flag."""
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:@-]{0,252}", text))


def presumed_workload(ref: Ref) -> Ref:
    """The workload that a generated name points to. A name that does not clearly do so stays as it is."""
    for kind, pattern, owner in _OWNED_NAMES:
        if ref.kind == kind and (match := pattern.fullmatch(ref.name)):
            return Ref(owner, match[1], ref.namespace)
    return ref


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def likeness(one: str, other: str) -> float:
    """1 for the same words in another case or with other separators, falling to 0."""
    mine, theirs = words(one), words(other)
    # Names that differ in a number (db-1, db-2) are siblings, and neither is a slip for the other.
    numbered = [word for word in mine if word.isdigit()] != [word for word in theirs if word.isdigit()]
    return min(SequenceMatcher(None, "".join(mine), "".join(theirs)).ratio(), 0.7 if numbered else 1.0)


def is_same_name(one: str, other: str) -> bool:
    """The same but for case and separators. Any other likeness may be another thing: MAX_SIZE and MIN_SIZE."""
    return bool(words(one)) and likeness(one, other) == 1


def is_other_word(one: str, other: str) -> bool:
    """Whether a short word is swapped for another of its length, as in db-rw and db-ro. People mean that."""
    pairs = zip(words(one), words(other), strict=False)
    return any(len(mine) == len(theirs) <= 4 and sorted(mine) != sorted(theirs) for mine, theirs in pairs)


def is_slip(one: str, other: str) -> bool:
    """Whether one is the other but for case, separators, a plural or a letter or two."""
    mine, theirs = "".join(words(one)), "".join(words(other))
    changes = [change for change in SequenceMatcher(None, mine, theirs).get_opcodes() if change[0] != "equal"]
    slips = sum(max(end - start, other_end - other_start) for _, start, end, other_start, other_end in changes)
    swapped = slips <= 2 and sorted(mine) == sorted(theirs)
    return one != other and likeness(one, other) > 0.7 and (swapped or slips <= (2 if len(mine) > 11 else 1))


def is_variant(one: str, other: str) -> bool:
    """Whether one name is the other with words added, as a prefix or a renaming leaves them."""
    mine, theirs = set(words(one)), set(words(other))
    return mine <= theirs or theirs <= mine


def slip_for(name: str, known: Iterable[str]) -> str | None:
    """The one known name that `name` is a slip for."""
    matches = {other for other in known if is_slip(name, other)}
    exact = {other for other in matches if likeness(name, other) == 1}
    return next(iter(exact or matches)) if len(exact or matches) == 1 else None


def by_likeness(name: str, known: Iterable[str], at_least: float = 0.0) -> list[str]:
    scores = {other: likeness(name, other) for other in known if other != name}
    return sorted(
        (other for other, score in scores.items() if score >= at_least), key=lambda other: (-scores[other], other)
    )


def has_cluster_domain(host: str) -> bool:
    return ".svc" in host


def service_hosts(name: str, namespace: str) -> tuple[str, ...]:
    """The names by which a Service is called from its own namespace, shortest first."""
    return name, f"{name}.{namespace}", f"{name}.{namespace}.svc", f"{name}.{namespace}.svc.cluster.local"


def labels_of(host: str) -> list[str]:
    return CLUSTER_DOMAIN.sub("", host).split(".")


def service_readings(host: str, namespace: str) -> list[tuple[Ref, str]]:
    """The Services that a host may stand for, seen from a namespace, each with the pod's name if it names one."""
    is_full = has_cluster_domain(host)
    match labels_of(host):
        case [name] if not is_full:
            return [(Ref("Service", name, namespace), "")]
        case [first, second]:
            one_pod = [] if is_full else [(Ref("Service", second, namespace), first)]
            return [(Ref("Service", first, second), ""), *one_pod]
        case [pod, name, home]:
            return [(Ref("Service", name, home), pod)]
    return []


def possible_hosts(text: str) -> list[str]:
    """Every word of a text that has the form of a host name, once."""
    return list(dict.fromkeys(_DOTTED_NAME.findall(text)))


def certain_hosts(name: str, text: str) -> list[str]:
    """What is plainly a host to connect to: in a URL, after -h, or in a setting that is named as one."""
    found = [match[1] or match[2] for match in _IN_URL_OR_FLAG.finditer(text)]
    for key, value in ((name, text.strip()), *_ASSIGNMENT.findall(text)):
        if _HOST_SETTING.search(key):
            found += (match[1] for part in value.split(",") if (match := re.fullmatch(rf"{_HOST}(:\d+)?", part)))
    return [host for host in found if not _NO_PEER.fullmatch(host)]


def qualified_services(text: str, existing: Container[Ref]) -> list[Ref]:
    """The Services that a text names with their namespace. `db.shop` may be anything, unless it exists."""
    found = ((Ref("Service", name, home), suffix) for name, home, suffix in _WITH_NAMESPACE.findall(text))
    return list(dict.fromkeys(ref for ref, suffix in found if suffix or ref in existing))


def bare_hosts(text: str) -> set[str]:
    """The names with no dot that stand where a host would: in a URL, before a port, or as a variable's value."""
    return {name for found in _BARE_HOST.findall(text) for name in found if name}


def dotted_hosts(text: str) -> set[str]:
    """The names with a dot that stand in a URL or before a port."""
    return set(_DOTTED_HOST.findall(text))


def is_in_cluster(host: str, services: Container[str], namespaces: Container[str]) -> bool:
    """Whether a dotted host is local, one pod of these Services, or anything in these namespaces."""
    is_a_pod = re.sub(r"^[\w-]+-\d+\.", "", host) in services
    return is_a_pod or bool(_LOCAL_HOST.fullmatch(host)) or host.rpartition(".")[2] in namespaces


def with_hosts_moved(text: str, old: str, new: str, services: Iterable[str]) -> str:
    """With hosts of the namespace `old` leading to `new`. `db.shop` moves only if `db` is one of its `services`."""
    text = re.sub(rf"(?<=\.){re.escape(old)}(?=\.svc\b)", new, text)
    for name in services:
        short = rf"(?<![\w-]){re.escape(name)}\.{re.escape(old)}(?![\w-]|\.\w)"
        text = re.sub(short, f"{name}.{new}".replace("\\", ""), text)
    return text


def names_in(text: str) -> set[str]:
    """Every word that could be an object's name: whole, and in its parts between dots and colons."""
    text = text.lower()
    return {*re.findall(r"[a-z0-9-]+", text), *(word.strip(".:") for word in re.findall(r"[a-z0-9.:-]+", text))}


class Endpoint(NamedTuple):
    """`port` is None unless it is written. `is_member` means that a variable puts a pod's name before the host."""

    host: str
    port: int | None
    default_port: int | None
    is_member: bool


def endpoints_in(text: str) -> Iterator[Endpoint]:
    """The hosts that a text calls: in a URL, before a port, or after a flag or key that takes one."""
    seen = set()
    for match in (match for pattern in _ENDPOINTS for match in pattern.finditer(text)):
        if match.span("host") not in seen and match["host"] != "0.0.0.0":
            seen.add(match.span("host"))
            parts = match.groupdict()
            port, default = int(parts["port"] or 0) or None, _DEFAULT_PORTS.get(parts.get("scheme", ""))
            yield Endpoint(parts["host"], port, default, bool(parts.get("member")))


def port_variable(name: str, value: str) -> str | None:
    """If this variable holds a bare host, the name of the one that would hold its port: DB_PORT for DB_HOST."""
    named = _HOST_VARIABLE.fullmatch(name)
    return f"{named[1].upper()}_PORT" if named and re.fullmatch(_HOST_OR_IP, value) and value != "0.0.0.0" else None


def host_of(url: str) -> str:
    return re.sub(r"^\w+://|[:/].*", "", url).lower()


def first_host(listing: str) -> str | None:
    """The first of a list of hosts that is no wildcard and no IP address."""
    found = re.search(r"(?<![\w.*-])[a-z][\w.-]+", listing)
    return found[0] if found else None


def member_hosts(text: str) -> list[str]:
    """The words that name one pod of a StatefulSet, as db-0.db does."""
    return list(dict.fromkeys(re.findall(r"[\w-]+-\d+(?:\.[a-z][\w-]*)+", text)))


def split_member(host: str) -> tuple[str, list[str]]:
    """The StatefulSet's pod that a host begins with, if any, and the labels that are left."""
    first, *rest = labels_of(host)
    return (first, rest) if rest and re.fullmatch(r".+-\d+", first) else ("", [first, *rest])


def host_for(service: Ref, like: str, namespace: str) -> str:
    """The Service's name as seen from `namespace`, in the form of the host `like`."""
    pod, labels = split_member(like)
    domain = CLUSTER_DOMAIN.search(like)
    is_qualified = domain or (len(labels) > 1 and not labels[0].isdigit()) or service.namespace != namespace
    parts = (pod, service.name, service.namespace if is_qualified else "")
    return ".".join(filter(None, parts)) + (domain[0] if domain else "")
