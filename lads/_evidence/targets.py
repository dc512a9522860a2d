"""`Kind/name`, as people type it."""

import re

from lads._values.errors import InputError
from lads._values.objects import CLUSTER_SCOPED, Ref

_SHORT_NAMES = {
    "Pod": "po",
    "Deployment": "deploy",
    "ReplicaSet": "rs",
    "StatefulSet": "sts",
    "DaemonSet": "ds",
    "Job": "job",
    "CronJob": "cj",
    "Service": "svc",
    "Ingress": "ing",
    "ConfigMap": "cm",
    "Secret": "secret",
    "ServiceAccount": "sa",
    "PersistentVolumeClaim": "pvc",
    "HorizontalPodAutoscaler": "hpa",
    "PodDisruptionBudget": "pdb",
    "Role": "role",
    "RoleBinding": "rolebinding",
    "Node": "no",
}
# Kubernetes leaves vowels and the digits 0, 1 and 3 out of the names that it makes up.
_MADE_UP = "[bcdfghjklmnpqrstvwxz24-9]"
_OWNED_NAMES = (
    ("Pod", re.compile(rf"(.+)-\d{{8}}-{_MADE_UP}{{5}}"), "CronJob"),
    ("Pod", re.compile(rf"(.+)-{_MADE_UP}{{6,10}}-{_MADE_UP}{{5}}"), "Deployment"),
    ("ReplicaSet", re.compile(rf"(.+)-{_MADE_UP}{{6,10}}"), "Deployment"),
)


def is_target(text: str) -> bool:
    """Else it is words. A slip such as `deploy/` still counts, and gets its error."""
    return re.fullmatch(r"\s*[\w.-]+ ?/ ?[^\s/]*\s*", text) is not None


def read_target(text: str, namespace: str) -> Ref:
    typed, _, name = (part.strip() for part in text.partition("/"))
    if not typed or not is_name(name.lower()):
        raise InputError(f"the target {text!r} is not of the form Kind/name, as in Deployment/web")
    kind = kind_of(typed)
    return Ref(kind, name.lower(), "" if kind in CLUSTER_SCOPED else namespace)


def read_namespace(text: str) -> str:
    if not is_namespace(name := text.strip().lower()):
        raise InputError(f"{text!r} is not the name of a namespace, which has up to 63 of a-z, 0-9 and '-'")
    return name


def kind_of(typed: str) -> str:
    word = typed.strip().lower().partition(".")[0]
    known = (
        kind
        for kind, short in _SHORT_NAMES.items()
        if word in (short, *(kind.lower() + end for end in ("", "s", "es")))
    )
    return next(known, typed.strip())


def is_namespace(text: str) -> bool:
    return bool(re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", text))


def is_name(text: str) -> bool:
    """Names end up in URLs and in commands that lads suggests, so none may pass for a path or a flag."""
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.:@-]{0,252}", text))


def presumed_workload(ref: Ref) -> Ref:
    """The workload that a generated name points to. A name that does not clearly do so stays as it is."""
    for kind, pattern, owner in _OWNED_NAMES:
        if ref.kind == kind and (match := pattern.fullmatch(ref.name)):
            return Ref(owner, match[1], ref.namespace)
    return ref
