"""Changes as kubectl's arguments. Each value is an argument of its own, and no name can pass for a flag."""

import json
import shlex
from collections.abc import Sequence

from lads._deliver.apply.planning import CLAIM, holds_data, is_custom, may_leave_stuck_pods
from lads._values.edits import ObjectChange
from lads._values.objects import Json, Resource


def as_text(patch: Json) -> str:
    """One line of ASCII, so that it holds no control character."""
    return json.dumps(patch, separators=(",", ":"))


def about(change: ObjectChange, *verb: str) -> list[str]:
    """The verb, the namespace and the object."""
    group, _, version = change.api_version.rpartition("/")
    kind = change.ref.kind.lower()
    resource = f"{kind}.{version}.{group}" if "." in group else kind
    return [*verb, *in_namespace(change), "--", f"{resource}/{change.ref.name}"]


def in_namespace(change: ObjectChange) -> list[str]:
    return [f"--namespace={change.ref.namespace}"] if change.ref.namespace else []


def arguments(change: ObjectChange, patch_flag: str = "") -> list[str]:
    """A whole object goes to standard input."""
    if change.verb == "patch":
        return about(change, "patch", f"--type={change.style}", patch_flag or f"--patch={as_text(change.patch)}")
    if change.verb == "delete":
        return about(change, "delete", "--ignore-not-found")
    return [*(["apply"] if change.verb == "create" else ["replace", "--force"]), *in_namespace(change), "--filename=-"]


def given(change: ObjectChange) -> str:
    return as_text(change.patch) if change.verb in ("create", "replace") else ""


def phase_check(change: ObjectChange) -> list[str]:
    """For a change that removes a claim. It prints the phase, which must be Pending or nothing."""
    is_needed = change.removes and change.ref.kind == CLAIM
    return about(change, "get", "--ignore-not-found", "--output=jsonpath={.status.phase}") if is_needed else []


def left_out(change: ObjectChange) -> str:
    """Why no command is given for a change, in one line; or nothing. A custom resource may stand for a database."""
    is_loss = change.removes and (is_custom(change.api_version) or holds_data(Resource(change.ref, change.reverse)))
    return f"{json.dumps(str(change.ref))} may hold data, so deleting it is left to you" if is_loss else ""


def script(changes: Sequence[ObjectChange], context: str | None) -> str:
    """A command a line, for a POSIX shell. The first that fails is the last to run."""
    kubectl = ["kubectl", *([f"--context={context}"] if context else [])]

    def line(change: ObjectChange) -> str:
        body = f"printf %s {shlex.quote(given(change))} | " if given(change) else ""
        command = body + shlex.join([*kubectl, *arguments(change)])
        if change.verb == "replace":
            # kubectl deletes before it knows that it can create. A taken name is the last thing that is looked at.
            trial = shlex.join([*kubectl, "create", "--dry-run=server", *in_namespace(change), "--filename=-"])
            refusal = shlex.quote(f"The server would refuse the new {json.dumps(str(change.ref))}")
            check = f"{body}{trial} 2>&1 | grep -qE 'AlreadyExists|created [(]' || ! echo {refusal} >&2"
            command = f"{{ {check}; }} && {command}"
        if phase := phase_check(change):
            return f'phase=$({shlex.join([*kubectl, *phase])}) && test "${{phase:-Pending}}" = Pending && {command}'
        return command

    commands = " &&\n".join(line(change) for change in changes if not left_out(change))
    stuck = (json.dumps(str(change.ref)) for change in changes if may_leave_stuck_pods(change))
    notes = (*map(left_out, changes), *(f"Then delete the pods of {each} that stay broken" for each in stuck))
    return "".join(f"{each}\n" for each in (*(f"# {note}" for note in notes if note), commands) if each)
