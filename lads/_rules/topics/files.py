"""Files that a container does not find, or may not write, read or run."""

import posixpath
import re
from collections.abc import Iterator

from lads._kube.kinds import data_keys
from lads._kube.names import by_likeness, is_slip, words
from lads._kube.pods import containers, volumes
from lads._rules.logs import paths_in
from lads._rules.registry import RUNNING, Clue, explains
from lads._rules.settings import Mount, mounts, settings, volume_source
from lads._rules.snapshot import Failure
from lads._rules.topics.permissions import security_setting
from lads._values.edits import Edit
from lads._values.findings import Candidate, Finding, likely_if, proven_if
from lads._values.objects import Json

_READ_ONLY = re.compile(r"read-only file ?system|EROFS", re.IGNORECASE)
_DENIED = re.compile(r"permission denied|EACCES", re.IGNORECASE)
_SYSTEM_FOLDERS = ("/", "/var", "/usr", "/etc", "/opt", "/home", "/srv", "/var/lib", "/usr/share", "/usr/local")
_ABSENT = re.compile(
    r"(?i)no such file|not found|ENOENT|can't (?:open|stat)|cannot (?:open|find)|not exist|"
    r"is a directory|nonexistent|missing"
)


@explains("start-failed", *RUNNING, by=Clue.LOG)
def not_permitted(failure: Failure) -> Iterator[Finding]:
    for line in reversed(failure.errors):
        is_read_only = _READ_ONLY.search(line)
        for path in paths_in(line)[-1:] if is_read_only or _DENIED.search(line) else ():
            mount = max(
                (each for each in failure.mounts if each.holds(path)), key=lambda each: len(each.at), default=None
            )
            if candidates := list(_on_volume(failure, mount, line) if mount else _scratch_space(failure, path)):
                fault, what = ("read-only-path", "read-only") if is_read_only else ("file-permission", "closed to it")
                yield failure.finding(fault, f"{path} is {what}", *candidates, log=[line], narrow=False)
                return


def _on_volume(failure: Failure, mount: Mount, line: str) -> Iterator[Candidate]:
    if _READ_ONLY.search(line):
        if mount.body.get("readOnly") and not mount.source_key:
            yield Candidate.of(Edit("remove", failure.field(*mount.path, "readOnly")), "it writes to this volume")
        return
    field = failure.field(*mount.volume_path, mount.source_key, "defaultMode")
    mode = failure.workload.get(*field.path, default=0o644)
    is_run = failure.symptom.code == "start-failed" or re.search(r"\.sh\b|exec", line)
    if mount.source_key and is_run and not mode & 0o111:
        origin = "a mounted file is not executable unless its mode says so (493 is 0755)"
        yield Candidate.setting({field: 0o755}, origin, "proven")
        return
    group = security_setting(failure.container, "runAsGroup") or security_setting(failure.container, "runAsUser")
    if group and failure.value(fs_group := failure.pod_field("securityContext", "fsGroup")) is None:
        yield Candidate.setting({fs_group: group}, "fsGroup gives the volume's files to the group that it runs as")
    if mount.source_key and re.fullmatch(r"[4-7][0-7]{2}", str(mode)) and (octal := int(str(mode), 8)) & 0o044:
        yield Candidate.setting({field: octal}, f"{mode} is read as decimal, and the octal mode was meant")


def _scratch_space(failure: Failure, path: str) -> Iterator[Candidate]:
    """An empty volume over the folder that it writes to, which leaves every restriction in place."""
    if failure.symptom.code == "start-failed" or path.startswith(("/proc", "/sys", "/dev")):
        return
    told = (
        each.value.rstrip("/") for each in failure.settings if each.kind == "variable" and each.value.startswith("/")
    )
    folders = [
        each for each in told if _is_folder(each) and (f"{each}/".startswith(f"{path}/") or path.startswith(f"{each}/"))
    ]
    folders += [parent] if (parent := posixpath.dirname(path)) not in _SYSTEM_FOLDERS else []
    folders += [path] if _is_folder(path) else []
    has_claim = any("persistentVolumeClaim" in volume for _, volume in volumes(failure.workload).values())
    keeps_data = has_claim or failure.workload.get("spec", "volumeClaimTemplates")
    for folder in ["/tmp"] if path.startswith("/tmp") else list(dict.fromkeys(folders))[:2]:
        # What it writes may belong on its claim. In an emptyDir it would pass a trial, and go with the pod.
        may_be_data = keeps_data and not re.search(r"/(tmp|temp|run|cache|logs?)(/|$)", folder)
        origin = f"an emptyDir makes {folder} writable, and nothing else"
        yield Candidate(empty_volume_at(failure, folder, {}), origin, likely_if(not may_be_data))


def _is_folder(path: str) -> bool:
    return "." not in posixpath.basename(path)


def empty_volume_at(failure: Failure, folder: str, options: Json) -> tuple[Edit, ...]:
    name = re.sub(r"[^a-z0-9]+", "-", folder.lower()).strip("-")[-40:].strip("-")
    name += "-scratch" if name in volumes(failure.workload) else ""
    return (
        Edit("add", failure.container.field("volumeMounts"), {"name": name, "mountPath": folder}),
        Edit("add", failure.pod_field("volumes"), {"name": name, "emptyDir": options}),
    )


@explains("start-failed", *RUNNING, by=Clue.LOG)
def missing_file(failure: Failure) -> Iterator[Finding]:
    mounted = [file for mount in failure.mounts for file in mount.files]
    for line in reversed(failure.errors_with(_ABSENT)):
        for path in (each for each in paths_in(line) if each not in mounted):
            candidates = [each for mount in failure.mounts for each in _elsewhere(failure, mount, path)]
            candidates += (each for mount in failure.mounts for each in _hidden_or_unlisted(failure, mount, path))
            candidates += _unmounted(failure, path)
            if candidates:
                summary = f"it looks for {path}, which is not there"
                fact = f"mounted files: {', '.join(mounted) or 'none'}"
                yield failure.finding("missing-file", summary, *candidates, log=[line], facts=[fact], narrow=False)
                return


def _elsewhere(failure: Failure, mount: Mount, wanted: str) -> Iterator[Candidate]:
    """The file is mounted, in another folder or under another name."""
    (folder, name), told = posixpath.split(wanted), failure.editable_settings
    namesakes = [each for other in failure.mounts for each in other.files if posixpath.basename(each) == name]
    for file, key in mount.files.items():
        own_folder, own_name = posixpath.split(file)
        same_stem = _stem(own_name) == _stem(name)
        if own_folder == wanted and key == name:
            origin = "without subPath, a mount makes a folder of its path"
            yield Candidate.setting({failure.field(*mount.path, "subPath"): own_name}, origin, "proven")
        elif own_name == name or (own_folder == folder and (same_stem or is_slip(own_name, name))):
            swaps = [each.swap(wanted, file) for each in told if each.mentions(wanted)]
            if not swaps and own_name == name:
                swaps = [each.swap(folder, own_folder) for each in told if each.value.rstrip("/") == folder]
            strength = proven_if(namesakes == [file], likely_if(same_stem and not namesakes))
            options = [Candidate.of(swaps, f"the file is mounted at {file}", strength)] if swaps else []
            if own_name == name or "subPath" in mount.body:
                values = {failure.field(*mount.path, "mountPath"): wanted if "subPath" in mount.body else folder}
                moved = Candidate.setting(values, f"it looks in {folder}", likely_if(same_stem))
                # A path written into a script or a config file is the application's own. The mount should come to it.
                is_plain = all(swap.op == "set" and " " not in swap.value for swap in swaps)
                options.insert(len(options) if is_plain else 0, moved)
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
    field = failure.field(*mount.volume_path, mount.source_key, "items")
    return Candidate.setting({field: items}, f"the key {key} holds that file", likely_if(_stem(key) == _stem(name)))


def _hidden_or_unlisted(failure: Failure, mount: Mount, wanted: str) -> Iterator[Candidate]:
    """A mount hides all that the image has under its path, and shows only the keys that it is told to."""
    if not mount.source or not mount.holds(wanted):
        return
    keys, name = data_keys(mount.source), posixpath.basename(wanted)
    at, sub_path = failure.field(*mount.path, "mountPath"), failure.field(*mount.path, "subPath")
    if "subPath" in mount.body:
        written = str(mount.body["subPath"])
        for key in by_likeness(written, keys)[:1] if not mount.files else ():
            strength = proven_if([key] == [each for each in keys if _stem(each) == _stem(written)], "guess")
            yield Candidate.setting({sub_path: key}, f"{mount.source.ref} has the key {key}", strength)
    elif name in keys and name not in mount.files.values():
        item = {"key": name, "path": posixpath.relpath(wanted, mount.at)}
        edit = Edit("add", failure.field(*mount.volume_path, mount.source_key, "items"), item)
        yield Candidate.of(edit, "the volume's items leave that key out", "proven")
    elif len(mount.files) == 1:
        [(file, key)] = mount.files.items()
        if posixpath.splitext(file)[1] != posixpath.splitext(wanted)[1]:
            origin = "subPath mounts the one file, and leaves the image's others in view"
            yield Candidate.setting({at: file, sub_path: posixpath.basename(file)}, origin)
            return
        # Mounted alone beside the file that is wanted, it would be ignored: the pod would run, and do nothing of use.
        yield _show_as(failure, mount, key, name)
        if file.endswith(".conf"):
            origin = "a part of a configuration goes in conf.d, beside the image's main file"
            yield Candidate.setting({at: f"{mount.at}/conf.d"}, origin)


def _unmounted(failure: Failure, wanted: str) -> Iterator[Candidate]:
    """The pod has a volume that holds the file, or that another container fills, and this one does not mount it."""
    folder, name = posixpath.split(wanted)
    theirs = [each for other in containers(failure.workload) for each in mounts(failure.graph, other)]
    for volume_name, (_, volume) in volumes(failure.workload).items():
        source = volume_source(failure.graph, failure.namespace, volume)
        places = [each.at for each in theirs if each.body.get("name") == volume_name and each.holds(wanted)]
        has_it = name in data_keys(source) if source else places
        if has_it and all(each.body.get("name") != volume_name for each in failure.mounts):
            entry = {"name": volume_name, "mountPath": places[0] if places else folder}
            edit = Edit("add", failure.container.field("volumeMounts"), entry)
            yield Candidate.of(edit, f"the volume {volume_name} has it, and is not mounted here")


@explains(*RUNNING, by=Clue.LOG)
def unshared_output(failure: Failure) -> Iterator[Finding]:
    """One container is to fill a shared volume for another, and writes to a folder of its own."""
    needed = {mount.body.get("name") for mount in failure.mounts if "emptyDir" in mount.volume}
    for writer in (each for each in containers(failure.workload) if each.path != failure.container.path):
        told, mounted = settings(failure.graph, writer), list(mounts(failure.graph, writer))
        texts = [*failure.snapshot.log(writer, failure.symptom.pod), *(each.value for each in told)]
        paths = [path for text in texts for path in paths_in(text) if not path.startswith(("/bin", "/dev", "/usr/bin"))]
        outside = next((path for path in paths if not any(mount.holds(path) for mount in mounted)), None)
        for mount in mounted:
            if outside and mount.body.get("name") in needed and not any(map(mount.holds, paths)):
                folder = outside if _is_folder(outside) else posixpath.dirname(outside)
                fact = f"container {writer.name} writes to {folder}, and has the shared volume at {mount.at}"
                cure = Candidate.setting({failure.field(*mount.path, "mountPath"): folder}, fact)
                summary, log = "a shared volume stays empty", failure.errors[-3:]
                yield failure.finding("unshared-output", summary, cure, log=log, facts=[fact], narrow=False)
