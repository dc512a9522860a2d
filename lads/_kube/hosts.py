"""Host names, as cluster DNS reads them."""

import re

from lads._values.objects import Ref

LOOPBACK = ("localhost", "127.0.0.1")
CLUSTER_DOMAIN = re.compile(r"\.svc(\.cluster\.local)?\.?$")
_DOTTED_NAME = re.compile(r"[a-z0-9][a-z0-9-]*(?:\.[a-z0-9][a-z0-9-]*)*")


def labels_of(host: str) -> list[str]:
    return CLUSTER_DOMAIN.sub("", host).split(".")


def service_readings(host: str, namespace: str) -> list[tuple[Ref, str]]:
    """The Services that a host may stand for, seen from a namespace, each with the pod's name if it names one."""
    is_full = ".svc" in host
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
