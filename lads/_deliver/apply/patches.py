"""The patch that turns one object into another, and names nothing else.

List items go by their keys and never by position, so a patch fits a live object to which a webhook has added a
sidecar, and making it twice is the same as making it once.
"""

from typing import Any

from lads._values.edits import PatchStyle
from lads._values.objects import Json, Resource, differences

_POD_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), "name"),
    **dict.fromkeys(("schedulingGates", "resourceClaims"), "name"),
    "ports": "containerPort",
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
}
_SHARED_MAPS = ("labels", "annotations")


def style_of(item: Resource) -> PatchStyle:
    """A custom resource takes no strategic patch, and the other built-in kinds gain nothing by one."""
    is_built_in = item.api_version in ("v1", "apps/v1", "batch/v1")
    return "strategic" if is_built_in and (item.template_path is not None or item.kind == "Service") else "merge"


def patch_between(old: Resource, new: Resource) -> Json:
    keys = {} if style_of(new) == "merge" else {"ports": "port"} if new.kind == "Service" else _POD_KEYS
    return _map_patch(old.body, new.body, keys)


def _map_patch(old: Json, new: Json, keys: dict[str, str]) -> Json:
    patch: Json = {}
    for name in {**old, **new}:
        was, now = old.get(name), new.get(name)
        if not any(differences(was, now)):
            continue
        if name in _SHARED_MAPS:
            was, now = was or {}, now or {}
        if isinstance(was, dict) and isinstance(now, dict):
            patch |= {name: inner} if (inner := _map_patch(was, now, keys)) else {}
        elif name in keys and isinstance(was or [], list) and isinstance(now or [], list):
            patch |= _list_patch(name, was or [], now or [], keys)
        else:
            patch[name] = now
    return patch


def _list_patch(name: str, old: list[Any], new: list[Any], keys: dict[str, str]) -> Json:
    key = keys[name]
    before, after = (
        {item[key]: item for item in side if isinstance(item, dict) and isinstance(item.get(key), str | int)}
        for side in (old, new)
    )
    if len(before) < len(old) or len(after) < len(new):
        return {name: [*new, {"$patch": "replace"}]}
    changed = (
        {key: value, **_map_patch(before[value], item, keys)} if value in before else item
        for value, item in after.items()
        if item != before.get(value)
    )
    items = [*changed, *({key: value, "$patch": "delete"} for value in before if value not in after)]
    patch: Json = {name: items} if items else {}
    # The server would put a new item first, and a variable can only use those before it.
    if list(after) != [value for value in before if value in after]:
        patch[f"$setElementOrder/{name}"] = [{key: value} for value in after]
    return patch
