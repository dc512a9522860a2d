"""Files that a container does not find, or may not write, read or run."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from lads._kube.kinds import data_keys
from lads._kube.names import by_likeness, is_slip, words
from lads._kube.pods import Container, containers, spec_path, volumes
from lads._rules.logs import paths_in
from lads._rules.registry import RUNNING, Clue, explains
from lads._rules.settings import Mount, Setting, mounts, settings, volume_source
from lads._rules.snapshot import Failure
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, likely_if, proven_if
from lads._values.objects import FieldPath, Json

_READ_ONLY = re.compile(r"read-only file ?system|EROFS", re.IGNORECASE)
_DENIED = re.compile(r"permission denied|EACCES", re.IGNORECASE)
_SYSTEM_FOLDERS = ("/", "/var", "/usr", "/etc", "/opt", "/home", "/srv", "/var/lib", "/usr/share", "/usr/local")
_ABSENT = re.compile(
    r"no such file|not found|ENOENT|can't (?:open|stat)|cannot (?:open|find)|not exist|"
    r"is a directory|nonexistent|missing",
    re.IGNORECASE,
)


@explains("start-failed", *RUNNING, by=Clue.LOG)
def not_permitted(failure: Failure) -> Iterator[Finding]:
    mounted = sorted(mounts(failure.graph, failure.container), key=lambda mount: -len(mount.at))
    for line in reversed(failure.errors):
        is_read_only = bool(_READ_ONLY.search(line))
        for path in paths_in(line)[-1:] if is_read_only or _DENIED.search(line) else ():
            mount = next((each for each in mounted if each.holds(path)), None)
            candidates = list(_on_volume(failure, mount, line) if mount else _scratch_space(failure, path))
            if candidates:
                fault, what = (
                    ("read-only-path", "is read-only") if is_read_only else ("file-permission", "is closed to it")
                )
                yield failure.finding(fault, f"{path} {what}", candidates, log=[line], narrow=False)
                return


def _on_volume(failure: Failure, mount: Mount, line: str) -> Iterator[Candidate]:
    workload = failure.workload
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
        and (failure.symptom.code == "start-failed" or re.search(r"\.sh\b|exec", line))
    ):
        yield Candidate(
            (Edit("set", mode_field, 0o755),),
            "a mounted file is not executable unless its mode says so (493 is 0755)",
            "proven",
        )
        return
    yield from _own_group(failure)
    if (
        mount.source_key
        and re.fullmatch(r"[4-7][0-7]{2}", str(mode))
        and mode > 0o777 // 2
        and int(str(mode), 8) & 0o044
    ):
        yield Candidate(
            (Edit("set", mode_field, int(str(mode), 8)),), f"{mode} is read as decimal, and the octal mode was meant"
        )


def _own_group(failure: Failure) -> Iterator[Candidate]:
    workload, container = failure.workload, failure.container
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


def _scratch_space(failure: Failure, path: str) -> Iterator[Candidate]:
    """An empty volume over the folder that it writes to, which leaves every restriction in place."""
    if failure.symptom.code == "start-failed" or path.startswith(("/proc", "/sys", "/dev")):
        return
    told = [
        each.value.rstrip("/")
        for each in settings(failure.graph, failure.container)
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
    claims = (volume for _, volume in volumes(failure.workload).values() if "persistentVolumeClaim" in volume)
    keeps_data = bool(any(claims) or failure.workload.get("spec", "volumeClaimTemplates"))
    for folder in list(dict.fromkeys(folders))[:2]:
        # What it writes may belong on its claim. In an emptyDir it would pass a trial, and go with the pod.
        may_be_data = keeps_data and not re.search(r"/(tmp|temp|run|cache|logs?)(/|$)", folder)
        origin = f"an emptyDir makes {folder} writable, and nothing else"
        yield Candidate(empty_volume_at(failure, folder, {}), origin, "guess" if may_be_data else "likely")


def empty_volume_at(failure: Failure, folder: str, options: Json) -> tuple[Edit, ...]:
    name = re.sub(r"[^a-z0-9]+", "-", folder.lower()).strip("-")[-40:].strip("-")
    name += "-scratch" if name in volumes(failure.workload) else ""
    return (
        Edit("add", failure.container.field("volumeMounts"), {"name": name, "mountPath": folder}),
        Edit("add", failure.pod_field("volumes"), {"name": name, "emptyDir": options}),
    )


def _put(container: Container, path: FieldPath, value: object) -> Edit:
    return Edit("set", ObjectField(container.workload.ref, path), value)


@explains("start-failed", *RUNNING, by=Clue.LOG)
def missing_file(failure: Failure) -> Iterator[Finding]:
    mounted, told = mounts(failure.graph, failure.container), settings(failure.graph, failure.container)
    for line in reversed(failure.errors):
        for path in paths_in(line) if _ABSENT.search(line) else ():
            if any(path in mount.files for mount in mounted):
                continue
            candidates = [
                *(each for mount in mounted for each in _elsewhere(failure, mount, path, told)),
                *(each for mount in mounted for each in _hidden_or_unlisted(failure, mount, path)),
                *_unmounted(failure, mounted, path),
            ]
            if candidates:
                shown = ", ".join(file for mount in mounted for file in mount.files) or "none"
                summary = f"it looks for {path}, which is not there"
                yield failure.finding(
                    "missing-file", summary, candidates, log=[line], facts=[f"mounted files: {shown}"], narrow=False
                )
                return


def _elsewhere(failure: Failure, mount: Mount, wanted: str, told: Sequence[Setting]) -> Iterator[Candidate]:
    """The file is mounted, in another folder or under another name."""
    folder, name = posixpath.split(wanted)
    container, editable = failure.container, [each for each in told if each.field.ref in failure.graph.sources]
    for file, key in mount.files.items():
        own_folder, own_name = posixpath.split(file)
        same_stem = _stem(own_name) == _stem(name)
        if own_folder == wanted and key == name:
            edit = _put(container, (*mount.path, "subPath"), own_name)
            yield Candidate((edit,), "without subPath, a mount makes a folder of its path", "proven")
        elif own_name == name or (own_folder == folder and (same_stem or is_slip(own_name, name))):
            origin = f"the file is mounted at {file}"
            swaps = [each.swap(wanted, file) for each in editable if each.mentions(wanted)]
            swaps = swaps or [
                each.swap(folder, own_folder)
                for each in editable
                if each.value.rstrip("/") == folder and own_name == name
            ]
            move = _put(container, (*mount.path, "mountPath"), wanted if "subPath" in mount.body else folder)
            namesakes = [each for other in failure.mounts for each in other.files if posixpath.basename(each) == name]
            strength = proven_if(namesakes == [file], likely_if(same_stem and not namesakes))
            options = [Candidate(tuple(swaps), origin, strength)] if swaps else []
            if own_name == name or "subPath" in mount.body:
                # A path written into a script or a config file is the application's own. The mount should come to it.
                is_plain = bool(swaps) and all(swap.op == "set" and " " not in swap.value for swap in swaps)
                options.insert(
                    len(options) if is_plain else 0, Candidate((move,), f"it looks in {folder}", likely_if(same_stem))
                )
            elif mount.source_key:
                options.append(_show_as(failure, mount, key, name))
            yield from options


def _stem(name: str) -> list[str]:
    return words(posixpath.splitext(name)[0])


def _show_as(failure: Failure, mount: Mount, key: str, name: str) -> Candidate:
    items = [
        {"key": each, "path": name if each == key else posixpath.relpath(file, mount.at)}
        for file, each in mount.files.items()
    ]
    return Candidate(
        (_put(failure.container, (*mount.volume_path, mount.source_key, "items"), items),),
        f"the key {key} holds that file",
        likely_if(_stem(key) == _stem(name)),
    )


def _hidden_or_unlisted(failure: Failure, mount: Mount, wanted: str) -> Iterator[Candidate]:
    """A mount hides all that the image has under its path, and shows only the keys that it is told to."""
    if not mount.source or not mount.holds(wanted):
        return
    container, keys, name = failure.container, data_keys(mount.source), posixpath.basename(wanted)
    if "subPath" in mount.body:
        for key in by_likeness(str(mount.body["subPath"]), keys)[:1] if not mount.files else ():
            yield Candidate(
                (_put(container, (*mount.path, "subPath"), key),),
                f"{mount.source.ref} has the key {key}",
                proven_if(
                    [key] == [each for each in keys if _stem(each) == _stem(str(mount.body["subPath"]))], "guess"
                ),
            )
    elif name in keys and name not in mount.files.values():
        field = ObjectField(container.workload.ref, (*mount.volume_path, mount.source_key, "items"))
        yield Candidate(
            (Edit("add", field, {"key": name, "path": posixpath.relpath(wanted, mount.at)}),),
            "the volume's items leave that key out",
            "proven",
        )
    elif len(mount.files) == 1:
        [(file, key)] = mount.files.items()
        at, alone = (*mount.path, "mountPath"), _put(container, (*mount.path, "subPath"), posixpath.basename(file))
        if posixpath.splitext(file)[1] != posixpath.splitext(wanted)[1]:
            yield Candidate(
                (_put(container, at, file), alone), "subPath mounts the one file, and leaves the image's others in view"
            )
            return
        # Mounted alone beside the file that is wanted, it would be ignored: the pod would run, and do nothing of use.
        yield _show_as(failure, mount, key, name)
        if file.endswith(".conf"):
            yield Candidate(
                (_put(container, at, f"{mount.at}/conf.d"),),
                "a part of a configuration goes in conf.d, beside the image's main file",
            )


def _unmounted(failure: Failure, mounted: Sequence[Mount], wanted: str) -> Iterator[Candidate]:
    """The pod has a volume that holds the file, or that another container fills, and this one does not mount it."""
    folder, name = posixpath.split(wanted)
    for volume_name, (_, volume) in volumes(failure.workload).items():
        source = volume_source(failure.graph, failure.workload.ref.namespace, volume)
        theirs = [
            each
            for other in containers(failure.workload)
            for each in mounts(failure.graph, other)
            if each.body.get("name") == volume_name
        ]
        has_it = name in data_keys(source) if source else any(each.holds(wanted) for each in theirs)
        if has_it and all(each.body.get("name") != volume_name for each in mounted):
            at = next((each.at for each in theirs if each.holds(wanted)), folder)
            edit = Edit("add", failure.container.field("volumeMounts"), {"name": volume_name, "mountPath": at})
            yield Candidate((edit,), f"the volume {volume_name} has it, and is not mounted here")


@explains(*RUNNING, by=Clue.LOG)
def unshared_output(failure: Failure) -> Iterator[Finding]:
    """One container is to fill a shared volume for another, and writes to a folder of its own."""
    graph, workload = failure.graph, failure.workload
    needed = {mount.body.get("name") for mount in mounts(graph, failure.container) if "emptyDir" in mount.volume}
    for writer in containers(workload):
        told, mounted = settings(graph, writer), mounts(graph, writer)
        texts = [*failure.snapshot.log(writer, failure.symptom.pod), *(each.value for each in told)]
        paths = [path for text in texts for path in paths_in(text) if not path.startswith(("/bin", "/dev", "/usr/bin"))]
        outside = [path for path in paths if not any(mount.holds(path) for mount in mounted)]
        for mount in mounted if writer.path != failure.container.path and outside else ():
            if mount.body.get("name") in needed and not any(mount.holds(path) for path in paths):
                folder = posixpath.dirname(outside[0]) if "." in posixpath.basename(outside[0]) else outside[0]
                fact = f"container {writer.name} writes to {folder}, and has the shared volume at {mount.at}"
                candidate = Candidate((_put(writer, (*mount.path, "mountPath"), folder),), fact)
                summary = "a shared volume stays empty"
                yield failure.finding(
                    "unshared-output", summary, [candidate], log=failure.errors[-3:], facts=[fact], narrow=False
                )
