"""Images that cannot be pulled, commands that no shell splits, and sidecars that keep a Job running."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from lads._kube.graph import Graph
from lads._kube.names import LOOPBACK, is_slip
from lads._kube.pods import RUN_ONCE, Container, containers, spec_path, split_image
from lads._kube.status import lingering
from lads._rules.registry import Clue, explains
from lads._rules.settings import addresses, declared_ports, settings, words_of
from lads._rules.snapshot import Failure, change_of
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Suspect, likely_if, proven_if, suspects_of

_REFUSED = re.compile(r"unauthorized|authentication required|no basic auth|denied|\b40[13]\b", re.IGNORECASE)
_REGISTRY_TROUBLE = re.compile(r"toomanyrequests|i/o timeout|x509|\b50[023]\b|connection refused", re.IGNORECASE)
_FOLLOWS_A_FILE = re.compile(r"\btail\b.* -\w*[fF]\b")


@explains("image-pull")
def image_pull(failure: Failure) -> Iterator[Finding]:
    """A tag is only ever taken from somewhere that it is known, never made up."""
    container = failure.container
    if container.get("imagePullPolicy") == "Never":
        origin = "the node does not hold the image, so it has to be pulled"
        cure = Candidate.setting({container.field("imagePullPolicy"): "IfNotPresent"}, origin)
        yield failure.finding("pull-policy", f"{container.image} is not on the node, and may not be pulled", cure)
        return
    candidates = list(_pull_secrets(failure))[:1] if _REFUSED.search(failure.detail) else []
    candidates += [] if _REGISTRY_TROUBLE.search(failure.detail) else _known_images(failure)
    summary, facts = f"the image {container.image} cannot be pulled", (each.origin for each in candidates)
    suspects = [Suspect(container.field("image")), *suspects_of(candidates)]
    finding = failure.finding("image-pull", summary, *candidates, facts=facts, suspects=suspects, needs_evidence=True)
    reason = "no revision or workload here shows a working image, and a tag is never guessed"
    steps = (f"Ask the registry which tags {split_image(container.image)[0]} has.", failure.command("describe"))
    yield finding if candidates else finding.abstaining(reason, *steps, layer="dependency")


def _known_images(failure: Failure) -> Iterator[Candidate]:
    own, field = failure.container, failure.container.field("image")
    repository, tag = split_image(own.image)
    if (tidy := repository.lower() + own.image.strip()[len(repository) :]) != own.image:
        yield Candidate.setting({field: tidy}, "an image's name is in lower case, with no spaces round it", "proven")
    if change := change_of(failure.graph, field):
        old_repository, old_tag = split_image(str(change.old))
        # When name and tag both changed, the new tag was meant, and the slip is in the name.
        if old_repository != repository and tag not in ("", old_tag):
            yield Candidate.setting({field: f"{old_repository}:{tag}"}, change.fact)
        yield change.rollback
    for image, user in {each.image: each for each in failure.neighbours if each.image != own.image}.items():
        other_repository, other_tag = split_image(image)
        fact = f"{user.workload.ref} uses {image}"
        if other_repository == repository and other_tag:
            yield Candidate.setting({field: image}, fact, proven_if(tag.lstrip("v") == other_tag.lstrip("v"), "guess"))
        elif user.program == own.program or is_slip(repository, other_repository):
            strength = likely_if(user.program == own.program and tag == other_tag)
            yield Candidate.setting({field: f"{other_repository}:{tag}" if tag else image}, fact, strength)


def _pull_secrets(failure: Failure) -> Iterator[Candidate]:
    field, registry = failure.pod_field("imagePullSecrets"), failure.container.image.split("/")[0]
    for other in failure.snapshot.siblings(failure.container):
        secrets = other.workload.get(*spec_path(other.workload), "imagePullSecrets")
        if other.image.split("/")[0] == registry and secrets not in (None, failure.value(field)):
            yield Candidate.setting({field: secrets}, f"{other.workload.ref} pulls from {registry} with this Secret")


@explains("start-failed", by=Clue.LOG)
def no_such_program(failure: Failure) -> Iterator[Finding]:
    container = failure.container
    key = "command" if words_of(container, "command") else "args"
    words, field = words_of(container, key), container.field(key)
    if not words or not re.search(r"executable file not found|no such file", failure.detail):
        return
    if " " in words[0].strip():
        cure = split_command(field, words)
    elif words[0].startswith("-") and key == "command" and not container.get("args"):
        origin = "command replaces the image's program, and args only its arguments"
        cure = Candidate.of(Edit("rename", field, "args"), origin)
    elif posixpath.basename(words[0]) == "bash":
        shell = words[0].removesuffix("bash") + "sh"
        cure = Candidate.setting({container.field(key, 0): shell}, "small images have sh and no bash")
    else:
        return
    if cure:
        yield failure.finding("no-such-program", f"the image has no program {words[0]!r}", cure, narrow=False)


def split_command(field: ObjectField, words: Sequence[str]) -> Candidate | None:
    """For a first item that holds a whole command. None if its quotes do not pair up."""
    text, *rest = words
    needs_shell = re.search(r"[|;&<>$*'\"\n]", text) and not re.match(r"\S*sh -\w*c ", text)
    try:
        split = ["sh", "-c", text] if needs_shell else shlex.split(text)
    except ValueError:
        return None
    return Candidate.setting({field: [*split, *rest]}, "each word of a command is an item of its own", "proven")


@explains("crashing")
def split_script(failure: Failure) -> Iterator[Finding]:
    """`sh -c` runs only the next item. Those after it become $0 and $1."""
    command, args = words_of(failure.container, "command"), words_of(failure.container, "args")
    is_shell = len(command) == 2 and re.fullmatch(r"\S*sh -\w*c", " ".join(command))
    if is_shell and len(args) > 1 and " " not in args[0].strip():
        origin, summary = "sh -c takes its whole script as one item", f"the shell runs {args[0]} without its arguments"
        cure = Candidate.setting({failure.container.field("args"): [" ".join(args)]}, origin)
        yield failure.finding("split-script", summary, cure, log=failure.errors[-3:], facts=[origin], narrow=False)


@explains("crashing")
def joined_flag(failure: Failure) -> Iterator[Finding]:
    """No shell splits an item, so the program takes a flag with its value for one unknown flag."""
    key = "args" if words_of(failure.container, "args") else "command"
    args = words_of(failure.container, key)
    if joined := [word for word in args if re.fullmatch(r"--?\w[\w.-]* [^'\"\n]+", word)]:
        lines = [line for line in failure.log[-40:] if any(word.lstrip("-") in line for word in joined)]
        split = [part for word in args for part in (word.split() if word in joined else [word])]
        origin, summary = "a flag and its value are two items", f"the program gets {joined[0]!r} as one word"
        cure = Candidate.setting({failure.container.field(key): split}, origin, proven_if(lines))
        yield failure.finding("joined-flag", summary, cure, log=lines[:1] or failure.errors[-3:], narrow=False)


@explains("not-ready")
def lingering_sidecar(failure: Failure) -> Iterator[Finding]:
    """As a sidecar, a container that still has work to do would be cut short, and the Job would complete as well."""
    names = lingering(failure.live_pod) if failure.live_pod and failure.workload.kind in RUN_ONCE else []
    pod = [each for each in containers(failure.workload) if not each.is_init]
    running, finished = [each for each in pod if each.name in names], [each for each in pod if each.name not in names]
    if running and finished:
        sidecars = failure.pod_field("initContainers")
        edits = [Edit("add", sidecars, each.get() | {"restartPolicy": "Always"}) for each in running]
        edits += [Edit("remove", each.field()) for each in reversed(running)]
        origin = "an init container with restartPolicy Always runs beside the others, and is stopped when they finish"
        cure = Candidate.of(
            edits, origin, likely_if(all(_only_serves(failure.graph, each, finished) for each in running))
        )
        fact = f"container {finished[0].name} has finished, and {running[0].name} runs on"
        yield failure.finding("lingering-sidecar", "a sidecar keeps it from completing", cure, facts=[fact])


def _only_serves(graph: Graph, container: Container, finished: list[Container]) -> bool:
    own = " ".join(each.value for each in settings(graph, container))
    ports = {*map(str, declared_ports(container)), *re.findall(r"\d{2,5}", own)}
    called = (each for other in finished for each in addresses(settings(graph, other)) if each.host in LOOPBACK)
    return bool(_FOLLOWS_A_FILE.search(own)) or any(str(each.port) in ports for each in called)
