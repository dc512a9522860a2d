"""Changes as kubectl commands: in a shell script, in an Ansible playbook, or run by somebody else's shell.

Each value is an argument of its own, and no name can pass for a flag.
"""

import base64
import io
import json
import re
import shlex
from collections.abc import Callable, Sequence

from lads._deliver.apply.plan import CLAIM, DeclinedError, holds_data, is_custom, may_leave_stuck_pods, undo_order
from lads._kube.pods import ROLLED_OUT
from lads._values.edits import ObjectChange
from lads._values.errors import EditError, ServiceError
from lads._values.objects import Json, Resource

_PLAIN = re.compile(r"[\w.:/=-]+", re.ASCII)
_DONE = "lads-done"
_READS = {"changed_when": False}
_DRY_RUN = "--dry-run={{ 'server' if ansible_check_mode else 'none' }}"


def _json(patch: Json) -> str:
    """One line of ASCII, so that it holds no control character."""
    return json.dumps(patch, separators=(",", ":"))


def _about(change: ObjectChange, *verb: str) -> list[str]:
    """The verb, the namespace and the object."""
    group, _, version = change.api_version.rpartition("/")
    kind = change.ref.kind.lower()
    resource = f"{kind}.{version}.{group}" if "." in group else kind
    return [*verb, *_in_namespace(change), "--", f"{resource}/{change.ref.name}"]


def _in_namespace(change: ObjectChange) -> list[str]:
    return [f"--namespace={change.ref.namespace}"] if change.ref.namespace else []


def _arguments(change: ObjectChange, patch_flag: str = "") -> list[str]:
    """A whole object goes to standard input."""
    if change.verb == "patch":
        return _about(change, "patch", f"--type={change.style}", patch_flag or f"--patch={_json(change.patch)}")
    if change.verb == "delete":
        return _about(change, "delete", "--ignore-not-found")
    return [*(["apply"] if change.verb == "create" else ["replace", "--force"]), *_in_namespace(change), "--filename=-"]


def _stdin(change: ObjectChange) -> str:
    return _json(change.patch) if change.verb in ("create", "replace") else ""


def _phase_check(change: ObjectChange) -> list[str]:
    """For a change that removes a claim. It prints the phase, which must be Pending or nothing."""
    is_needed = change.removes and change.ref.kind == CLAIM
    return _about(change, "get", "--ignore-not-found", "--output=jsonpath={.status.phase}") if is_needed else []


def _left_out(change: ObjectChange) -> str:
    """Why no command is given for a change, in one line; or nothing. A custom resource may stand for a database."""
    is_loss = change.removes and (is_custom(change.api_version) or holds_data(Resource(change.ref, change.reverse)))
    return f"{json.dumps(str(change.ref))} may hold data, so deleting it is left to you" if is_loss else ""


def script(changes: Sequence[ObjectChange], context: str | None) -> str:
    """A command a line, for a POSIX shell. The first that fails is the last to run."""
    kubectl = ["kubectl", *([f"--context={context}"] if context else [])]

    def line(change: ObjectChange) -> str:
        body = f"printf %s {shlex.quote(_stdin(change))} | " if _stdin(change) else ""
        command = body + shlex.join([*kubectl, *_arguments(change)])
        if change.verb == "replace":
            # kubectl deletes before it knows that it can create. A taken name is the last thing that is looked at.
            trial = shlex.join([*kubectl, "create", "--dry-run=server", *_in_namespace(change), "--filename=-"])
            refusal = shlex.quote(f"The server would refuse the new {json.dumps(str(change.ref))}")
            check = f"{body}{trial} 2>&1 | grep -qE 'AlreadyExists|created [(]' || ! echo {refusal} >&2"
            command = f"{{ {check}; }} && {command}"
        if phase := _phase_check(change):
            return f'phase=$({shlex.join([*kubectl, *phase])}) && test "${{phase:-Pending}}" = Pending && {command}'
        return command

    commands = " &&\n".join(line(change) for change in changes if not _left_out(change))
    stuck = (json.dumps(str(change.ref)) for change in changes if may_leave_stuck_pods(change))
    notes = (*map(_left_out, changes), *(f"Then delete the pods of {each} that stay broken" for each in stuck))
    return "".join(f"{each}\n" for each in (*(f"# {note}" for note in notes if note), commands) if each)


class ShellWriter:
    """Writes through `shell`, which runs a command and returns its output, as AIOpsLab's `exec_shell` does.

    A command passes through a parser with its own idea of quoting before any shell sees it. So it holds no quote at
    all: every word is plain, and the patch travels in Base64.
    """

    def __init__(self, shell: Callable[[str], str]) -> None:
        self._shell = shell
        self._made: list[ObjectChange] = []

    def write(self, changes: Sequence[ObjectChange]) -> None:
        self._made = []
        if risky := [change.ref for change in changes if _left_out(change) or _phase_check(change)]:
            raise DeclinedError(f"{risky[0]} would be deleted, and it may hold data")
        for change in changes:
            refusal = self._kubectl(change)
            # A replacement that failed may have got as far as deleting.
            if not refusal or change.verb == "replace":
                self._made.append(change)
            if refusal:
                raise EditError(f"the API server refuses it: {refusal}")

    def roll_back(self) -> bool:
        made, self._made = self._made, []
        for index in undo_order(made):
            if refusal := self._kubectl(made[index].inverse):
                raise ServiceError(f"the change to {made[index].ref} could not be rolled back: {refusal}")
        return bool(made)

    def _kubectl(self, change: ObjectChange) -> str:
        """What went wrong, if anything did."""
        words = _arguments(change, "--patch-file=/dev/stdin")
        if odd := [word for word in words if not _PLAIN.fullmatch(word)]:
            raise DeclinedError(f"{odd[0]!r} cannot be put into a command safely")
        encoded = base64.b64encode(_json(change.patch).encode()).decode()
        # Of a command that fails, AIOpsLab returns only standard error. So none fails.
        output = self._shell(f"echo {encoded} | base64 -d | kubectl {' '.join(words)} 2>&1 && echo {_DONE} || true")
        return "" if _DONE in output.splitlines() else output.strip()[:300] or "kubectl failed"


def playbook(changes: Sequence[ObjectChange], context: str | None) -> str:
    """It needs only ansible-core and kubectl. With no context it stops until it is given `kube_context`."""
    notes = [_note("Left out", why) for why in map(_left_out, changes) if why]
    changes = [change for change in changes if not _left_out(change)]
    block = [
        *(task for index, change in enumerate(changes) for task in _change(change, f"change_{index + 1}")),
        *(_wait(change) for change in changes if change.ref.kind in ROLLED_OUT and change.verb != "delete"),
    ]
    failure = "It failed. What it had changed was rolled back, unless a task above says otherwise."
    rescue = [_undo(changes[index], f"change_{index + 1}") for index in undo_order(changes)]
    rescue.append({"name": "Report it", "ansible.builtin.fail": {"msg": failure}})
    play = {
        "name": "Remediation by lads",
        "hosts": "localhost",
        "connection": "local",
        "gather_facts": False,
        "vars": {**({"kube_context": _unsafe(context)} if context else {}), "rollout_timeout": "300s"},
        "tasks": notes + ([{"name": "Remediate", "block": block, "rescue": rescue}] if changes else []),
    }
    from ruamel.yaml import YAML  # late, since every fix loads this module

    yaml, stream = YAML(), io.StringIO()
    yaml.width, yaml.explicit_start = 2**20, True
    yaml.dump([play], stream)
    return stream.getvalue()


def _unsafe(text: str) -> object:
    """Ansible never reads this as Jinja. Whatever came from an incident gets it, so the tasks' names are fixed."""
    from ruamel.yaml.comments import TaggedScalar

    return TaggedScalar(text, style="'", tag="!unsafe")


def _note(name: str, text: str) -> Json:
    return {"name": name, "ansible.builtin.debug": {"msg": _unsafe(text)}}


def _kubectl(name: str, words: Sequence[str], *flags: str, stdin: str = "") -> Json:
    argv = ["kubectl", "--context={{ kube_context }}", *flags, *map(_unsafe, words)]
    command = {"argv": argv, "expand_argument_vars": False, **({"stdin": _unsafe(stdin)} if stdin else {})}
    return {"name": name, "ansible.builtin.command": command}


def _guards(change: ObjectChange) -> list[Json]:
    if not (check := _phase_check(change)):
        return []
    verdict = {"register": "phase", "failed_when": "phase.rc != 0 or phase.stdout not in ('', 'Pending')"}
    return [_kubectl("Make sure that the claim holds no data", check) | verdict | _READS | {"check_mode": False}]


def _change(change: ObjectChange, result: str) -> list[Json]:
    # kubectl has no dry run of a replacement, so --check skips it.
    flags = [] if change.verb == "replace" else [_DRY_RUN]
    task = _kubectl(f"{change.verb.title()} the object", _arguments(change), *flags, stdin=_stdin(change))
    verdict = f"{result}.stdout != '' and '(no change)' not in {result}.stdout and ' unchanged' not in {result}.stdout"
    task |= {"register": result} | ({"changed_when": verdict, "check_mode": False} if flags else {})
    return [*_guards(change), task, *_stuck_pods(change)]


def _stuck_pods(change: ObjectChange) -> list[Json]:
    """Deletes those that are not Ready and of an older template."""
    if not may_leave_stuck_pods(change):
        return []
    seen, reading = "(stateful_set.stdout | from_json)", _READS | {"when": "not ansible_check_mode"}
    is_noticed = f"{seen}.status.observedGeneration | default(0) == {seen}.metadata.generation"
    older = f"--selector=controller-revision-hash,controller-revision-hash!={{{{ {seen}.status.updateRevision }}}}"
    scope = _in_namespace(change)
    ready = "selectattr('type', 'eq', 'Ready') | selectattr('status', 'eq', 'True')"
    wait = _kubectl("Wait for the StatefulSet's new revision", _about(change, "get", "--output=json")) | reading
    wait |= {"register": "stateful_set", "until": is_noticed, "retries": 30, "delay": 1}
    listing = _kubectl("List older pods", [*scope, "--output=json"], "get", "pods", older) | reading
    delete = _kubectl("Delete a stuck pod", scope, "delete", "--ignore-not-found", "pod/{{ item.metadata.name }}")
    delete["no_log"] = True  # each item is a whole pod, with its variables
    delete["loop"] = "{{ (older.stdout | from_json)['items'] if 'stdout' in older else [] }}"
    delete["when"] = [
        f"{seen}.metadata.uid in item.metadata.ownerReferences | default([]) | map(attribute='uid')",
        f"item.status.conditions | default([]) | {ready} | list | length == 0",
    ]
    return [wait, listing | {"register": "older"}, delete]


def _wait(change: ObjectChange) -> Json:
    task = _kubectl("Wait for the rollout", _about(change, "rollout", "status"), "--timeout={{ rollout_timeout }}")
    return task | _READS


def _undo(change: ObjectChange, result: str) -> Json:
    was_made = [f"{result} is defined", f"{result} is changed", f"{result} is succeeded"]
    if change.verb == "create":
        was_made.append(f"{result}.stdout.endswith(' created')")
    if change.verb == "replace":  # one that failed may have got as far as deleting
        was_made[1:] = [f"{result} is succeeded or ' deleted' in {result}.stdout", "not ansible_check_mode"]
    inverse = change.inverse
    left = _note("Not rolled back", f"{change.ref} stays as it is")
    if inverse.removes and holds_data(Resource(change.ref, change.patch)):
        return left | {"when": was_made}
    tasks = [
        *_guards(inverse),
        _kubectl("Roll back", _arguments(inverse), stdin=_stdin(inverse)),
        *_stuck_pods(inverse),
    ]
    return {"name": "Roll back", "block": tasks, "rescue": [left], "when": was_made}
