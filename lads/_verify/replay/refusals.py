"""An API server's refusal: whether it is about the object at all, and how to say it in the user's terms."""

import re

from lads._clients.cluster import ApiRefusal
from lads._values.objects import FieldPath, Ref, Resource
from lads._verify.replay.copies import is_built_in
from lads._verify.replay.scratch import Scratch
from lads._verify.replay.surroundings import Surroundings

_NOT_PERMITTED = re.compile(r'User ".*" cannot \w+ resource|attempting to grant RBAC permissions')
_CLASH = re.compile(r"already (defined|allocated|marked as default)")
_STEP = re.compile(r"\[(\d+)\]|\[([^\]]+)\]|([^.\[\]]+)")


def why_unjudged(item: Resource, refusal: ApiRefusal, surroundings: Surroundings) -> str:
    """Why this refusal says nothing about the object; empty if it does. A failing server is raised."""
    if refusal.status == 404:
        served = any(live.api_version == item.api_version for live in surroundings.live(item.kind))
        return f"this cluster does not serve {item.api_version} {item.kind}" if served or not is_built_in(item) else ""
    if _NOT_PERMITTED.search(refusal.message):
        return "the context's user may not create it"
    if _CLASH.search(refusal.message):
        return "it clashes with an object of this cluster"
    if "does not support dry run" in refusal.message or "failed calling webhook" in refusal.message:
        return "a webhook of this cluster could not judge it"
    # The server answers 500 to some values that it cannot decode.
    if refusal.status in (401, 429) or (refusal.status >= 500 and "unmarshal" not in refusal.message):
        raise refusal
    return ""


def plain(message: str, ref: Ref, scratch: Scratch) -> str:
    """Without scratch names and random suffixes, so that the same fault reads the same in every run."""
    message = re.sub(r"^(Error creating|create Pod \S+ in StatefulSet \S+ failed error): ", "", message)
    message = re.sub(r'\b([Pp]ods?) "[^"]+" is (forbidden|invalid)', rf'\1 "{ref.name}" is \2', message)
    return scratch.original(message.partition(" preemption: ")[0].removesuffix(" no new claims to deallocate,"))


def blamed_path(refusal: ApiRefusal) -> FieldPath:
    unknown = re.search(r'unknown field "([^"]+)"', refusal.message)
    field = unknown[1] if unknown else next(iter(refusal.fields), "")
    return tuple(int(index) if index else key or name for index, key, name in _STEP.findall(field))
