"""Commands that Kubernetes runs otherwise than a shell would, and Jobs that a sidecar keeps running."""

import re
import shlex
from collections.abc import Iterator

from lads._kube.names import LOOPBACK, is_slip
from lads._kube.pods import RUN_ONCE, Container, containers
from lads._kube.status import lingering
from lads._rules.registry import Clue, explains
from lads._rules.settings import addresses, settings, words_of
from lads._rules.snapshot import Failure
from lads._values.edits import Edit
from lads._values.findings import Candidate, Finding

_FOLLOWS_A_FILE = re.compile(r"\btail\b.* -\w*[fF]\b")


@explains("start-failed", by=Clue.LOG)
def no_such_program(failure: Failure) -> Iterator[Finding]:
    container, command = failure.container, words_of(failure.container, "command")
    key = "command" if command else "args"
    words = words_of(failure.container, key)
    if not words or not re.search(r"executable file not found|no such file", failure.symptom.detail):
        return
    program, field = words[0], container.field(key)
    image = re.split(r"[:@]", container.image.rpartition("/")[2])[0]
    candidates = []
    if " " in program.strip():
        if not (split := split_command(program)):
            return
        candidates.append(
            Candidate(
                (Edit("set", field, [*split, *words[1:]]),), "each word of a command is an item of its own", "proven"
            )
        )
    elif program.startswith("-") and command and not container.get("args"):
        candidates.append(
            Candidate(
                (Edit("rename", field, "args"),), "command replaces the image's program, and args only its arguments"
            )
        )
    elif program.rpartition("/")[2] == "bash":
        candidates.append(
            Candidate((Edit("set", container.field(key, 0), program[:-4] + "sh"),), "small images have sh and no bash")
        )
    elif is_slip(program, image):
        candidates.append(Candidate((Edit("set", container.field(key, 0), image),), f"the image is {image}", "guess"))
    if candidates:
        yield failure.finding("no-such-program", f"the image has no program {program!r}", candidates, narrow=False)


def split_command(text: str) -> list[str]:
    """The items that a command in one string should have been. Empty if its quotes do not pair up."""
    needs_shell = re.search(r"[|;&<>$*'\"\n]", text) and not re.match(r"\S*sh -\w*c ", text)
    try:
        return ["sh", "-c", text] if needs_shell else shlex.split(text)
    except ValueError:
        return []


@explains("crashing")
def split_script(failure: Failure) -> Iterator[Finding]:
    """`sh -c` runs only the next item. Those after it become $0 and $1."""
    command, args = words_of(failure.container, "command"), words_of(failure.container, "args")
    is_shell = len(command) == 2 and re.fullmatch(r"\S*sh -\w*c", " ".join(command))
    if is_shell and len(args) > 1 and " " not in args[0].strip():
        origin = "sh -c takes its whole script as one item"
        candidate = Candidate.setting({failure.container.field("args"): [" ".join(args)]}, origin)
        summary = f"the shell runs {args[0]} without its arguments"
        yield failure.finding(
            "split-script", summary, [candidate], log=failure.errors[-3:], facts=[origin], narrow=False
        )


@explains("crashing")
def joined_flag(failure: Failure) -> Iterator[Finding]:
    """No shell splits an item, so the program takes a flag with its value for one unknown flag."""
    args = words_of(failure.container, "args") or words_of(failure.container, "command")
    joined = [word for word in args if re.fullmatch(r"--?\w[\w.-]* [^'\"\n]+", word)]
    lines = [line for line in failure.log[-40:] if any(word.lstrip("-") in line for word in joined)]
    if joined and failure.symptom.code == "crashing":
        split = [part for word in args for part in (word.split() if word in joined else [word])]
        field = failure.container.field("args" if words_of(failure.container, "args") else "command")
        origin = "a flag and its value are two items"
        candidate = Candidate.setting({field: split}, origin, "proven" if lines else "likely")
        summary = f"the program gets {joined[0]!r} as one word"
        yield failure.finding("joined-flag", summary, [candidate], log=lines[:1] or failure.errors[-3:], narrow=False)


@explains("not-ready")
def lingering_sidecar(failure: Failure) -> Iterator[Finding]:
    """As a sidecar, a container that still has work to do would be cut short, and the Job would complete as well."""
    names = lingering(failure.live_pod) if failure.live_pod and failure.workload.kind in RUN_ONCE else []
    pod = [each for each in containers(failure.workload) if not each.is_init]
    running, finished = [each for each in pod if each.name in names], [each for each in pod if each.name not in names]
    if not running or not finished:
        return
    edits = (
        *(
            Edit("add", failure.pod_field("initContainers"), {**failure.value(each.field()), "restartPolicy": "Always"})
            for each in running
        ),
        *(Edit("remove", each.field()) for each in reversed(running)),
    )
    origin = "an init container with restartPolicy Always runs beside the others, and is stopped when they finish"
    only_serves = all(_only_serves(failure, each, finished) for each in running)
    candidate = Candidate(edits, origin, "likely" if only_serves else "guess")
    fact = f"container {finished[0].name} has finished, and {running[0].name} runs on"
    yield failure.finding("lingering-sidecar", "a sidecar keeps it from completing", [candidate], facts=[fact])


def _only_serves(failure: Failure, container: Container, finished: list[Container]) -> bool:
    own = " ".join(each.value for each in settings(failure.graph, container))
    ports = {str(port["containerPort"]) for port in container.ports} | set(re.findall(r"\d{2,5}", own))
    called = (each for other in finished for each in addresses(settings(failure.graph, other)) if each.host in LOOPBACK)
    return bool(_FOLLOWS_A_FILE.search(own)) or any(str(each.port) in ports for each in called)
