"""Files that a container may not write, read or run."""

import posixpath
import re
from collections.abc import Iterator

from lads._diagnosis.files import finding_of, paths_in
from lads._diagnosis.scene import Trouble
from lads._diagnosis.settings import Mount, mounts, settings
from lads._graph.pods import spec_path, volumes
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding
from lads._values.paths import Json, lookup

_READ_ONLY = re.compile(r"read-only file ?system|EROFS", re.IGNORECASE)
_DENIED = re.compile(r"permission denied|EACCES", re.IGNORECASE)
_SYSTEM_FOLDERS = ("/", "/var", "/usr", "/etc", "/opt", "/home", "/srv", "/var/lib", "/usr/share", "/usr/local")


def not_permitted(trouble: Trouble) -> Iterator[Finding]:
    mounted = sorted(mounts(trouble.graph, trouble.container), key=lambda mount: -len(mount.at))
    for line in reversed(trouble.errors):
        is_read_only = bool(_READ_ONLY.search(line))
        for path in paths_in(line)[-1:] if is_read_only or _DENIED.search(line) else ():
            mount = next((each for each in mounted if each.holds(path)), None)
            candidates = list(_on_volume(trouble, mount, line) if mount else _scratch_space(trouble, path))
            spare = list(_to_a_spare_volume(trouble, path)) if not mount or mount.source_key else []
            candidates = [*spare, *candidates] if is_read_only or not mount else candidates
            if candidates:
                fault, what = (
                    ("read-only-path", "is read-only") if is_read_only else ("file-permission", "is closed to it")
                )
                yield finding_of(trouble, fault, f"{path} {what}", candidates, [line])
                return


def _to_a_spare_volume(trouble: Trouble, path: str) -> Iterator[Candidate]:
    """A setting sends it to where it cannot write, while a volume that it could write to is named by nothing."""
    told = [each for each in trouble.settings if each.kind == "variable" and each.value.startswith("/")]
    named = [each for each in told if f"{path}/".startswith(f"{each.value.rstrip('/')}/")]
    spare = [
        mount
        for mount in trouble.mounts
        if mount.volume.keys() & {"emptyDir", "persistentVolumeClaim"}
        and not mount.body.get("readOnly")
        and not mount.holds("/tmp")
        and not any(mount.at in each.value for each in trouble.settings)
    ]
    if len(named) == len(spare) == 1:
        name = posixpath.basename(named[0].value)
        target = posixpath.join(spare[0].at, name) if "." in name else spare[0].at
        yield Candidate.setting({named[0].field: target}, f"its writable volume is at {spare[0].at}, and is unused")


def _on_volume(trouble: Trouble, mount: Mount, line: str) -> Iterator[Candidate]:
    workload = trouble.workload
    if _READ_ONLY.search(line):
        if mount.body.get("readOnly") and not mount.source_key:
            yield Candidate(
                (Edit("remove", ObjectField(workload.ref, (*mount.path, "readOnly"))),), "it writes to this volume"
            )
        return
    mode_field = ObjectField(workload.ref, (*mount.volume_path, mount.source_key, "defaultMode"))
    mode = workload.get(*mode_field.path, default=0o644)
    if (
        mount.source_key
        and not mode & 0o111
        and (trouble.symptom.code == "start-failed" or re.search(r"\.sh\b|exec", line))
    ):
        yield Candidate(
            (Edit("set", mode_field, 0o755),),
            "a mounted file is not executable unless its mode says so (493 is 0755)",
            "proven",
        )
        return
    yield from _own_group(trouble)
    if (
        mount.source_key
        and re.fullmatch(r"[4-7][0-7]{2}", str(mode))
        and mode > 0o777 // 2
        and int(str(mode), 8) & 0o044
    ):
        yield Candidate(
            (Edit("set", mode_field, int(str(mode), 8)),), f"{mode} is read as decimal, and the octal mode was meant"
        )


def _own_group(trouble: Trouble) -> Iterator[Candidate]:
    workload, container = trouble.workload, trouble.container
    pod_context = (*spec_path(workload), "securityContext")
    ids = (
        holder
        for key in ("runAsGroup", "runAsUser")
        for holder in (container.get("securityContext", key), workload.get(*pod_context, key))
    )
    if (group := next(filter(None, ids), None)) and workload.get(*pod_context, "fsGroup") is None:
        yield Candidate(
            (Edit("set", ObjectField(workload.ref, (*pod_context, "fsGroup")), group),),
            "fsGroup gives the volume's files to the group that it runs as",
        )


def closed_volume(trouble: Trouble) -> Iterator[Finding]:
    """A mounted file belongs to root. Many programs take one that they may not read for one that is not there."""
    for mount in trouble.mounts:
        mode = lookup(mount.volume, (mount.source_key, "defaultMode"), 0o644)
        lines = [line for line in trouble.log if any(map(mount.holds, paths_in(line)))]
        if isinstance(mode, int) and not mode & 0o004 and lines and (candidates := list(_own_group(trouble))):
            fact = f"the files in {mount.at} belong to root with the mode {mode:04o}, and it does not run as root"
            yield finding_of(trouble, "file-permission", f"{mount.at} is closed to it", candidates, lines[-1:], fact)


def _scratch_space(trouble: Trouble, path: str) -> Iterator[Candidate]:
    """An empty volume over the folder that it writes to, which leaves every restriction in place."""
    if trouble.symptom.code == "start-failed" or path.startswith(("/proc", "/sys", "/dev")):
        return
    told = [
        each.value.rstrip("/")
        for each in settings(trouble.graph, trouble.container)
        if each.kind == "variable" and each.value.startswith("/")
    ]
    named = [
        value
        for value in told
        if "." not in posixpath.basename(value) and (f"{value}/".startswith(f"{path}/") or path.startswith(f"{value}/"))
    ]
    parent = posixpath.dirname(path)
    own = [path] if "." not in posixpath.basename(path) else []
    folders = (
        ["/tmp"] if path.startswith("/tmp") else [*named, *([parent] if parent not in _SYSTEM_FOLDERS else []), *own]
    )
    for folder in list(dict.fromkeys(folders))[:2]:
        yield Candidate(empty_volume_at(trouble, folder, {}), f"an emptyDir makes {folder} writable, and nothing else")


def empty_volume_at(trouble: Trouble, folder: str, options: Json) -> tuple[Edit, ...]:
    name = re.sub(r"[^a-z0-9]+", "-", folder.lower()).strip("-")[-40:].strip("-")
    name += "-scratch" if name in volumes(trouble.workload) else ""
    return (
        Edit("add", trouble.container.field("volumeMounts"), {"name": name, "mountPath": folder}),
        Edit("add", trouble.pod_field("volumes"), {"name": name, "emptyDir": options}),
    )
