"""Changes as an Ansible playbook that needs only ansible-core and kubectl.

Whatever came from an incident is tagged !unsafe, which Ansible never reads as Jinja, and reaches kubectl as one
argument, with no shell between. The names of plays and tasks are fixed, since those are templates too.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass

from ruamel.yaml import YAML
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import RoundTripRepresenter

from lads._deliver.apply.commands import about, arguments, given, in_namespace, left_out, phase_check
from lads._deliver.apply.planning import holds_data, may_leave_stuck_pods, undo_order
from lads._kube.pods import ROLLED_OUT
from lads._values.edits import ObjectChange
from lads._values.objects import Json, Resource

_DRY_RUN = "--dry-run={{ 'server' if ansible_check_mode else 'none' }}"


@dataclass(frozen=True)
class _Unsafe:
    text: str


class _Representer(RoundTripRepresenter):
    def represent_unsafe(self, value: _Unsafe) -> ScalarNode:
        return self.represent_scalar("!unsafe", value.text, style="'")


_Representer.add_representer(_Unsafe, _Representer.represent_unsafe)


def playbook(changes: Sequence[ObjectChange], context: str | None) -> str:
    """With no context, Ansible stops until it is given `kube_context`. The current one is never used."""
    notes = [
        {"name": "Left out", "ansible.builtin.debug": {"msg": _Unsafe(why)}} for why in map(left_out, changes) if why
    ]
    changes = [change for change in changes if not left_out(change)]
    block = [
        *(task for index, change in enumerate(changes) for task in _change(change, f"change_{index + 1}")),
        *(_wait(change) for change in changes if change.ref.kind in ROLLED_OUT and change.verb != "delete"),
    ]
    failure = {
        "name": "Report it",
        "ansible.builtin.fail": {
            "msg": "It failed. What it had changed was rolled back, unless a task above says otherwise."
        },
    }
    rescue = [*(_undo(changes[index], f"change_{index + 1}") for index in undo_order(changes)), failure]
    play = {
        "name": "Remediation by lads",
        "hosts": "localhost",
        "connection": "local",
        "gather_facts": False,
        "vars": {**({"kube_context": _Unsafe(context)} if context else {}), "rollout_timeout": "300s"},
        "tasks": notes + ([{"name": "Remediate", "block": block, "rescue": rescue}] if changes else []),
    }
    yaml, stream = YAML(), io.StringIO()
    yaml.Representer, yaml.width, yaml.explicit_start = _Representer, 2**20, True
    yaml.dump([play], stream)
    return stream.getvalue()


def _kubectl(name: str, words: Sequence[str], *flags: str, stdin: str = "") -> Json:
    argv = ["kubectl", "--context={{ kube_context }}", *flags, *map(_Unsafe, words)]
    command = {"argv": argv, "expand_argument_vars": False, **({"stdin": _Unsafe(stdin)} if stdin else {})}
    return {"name": name, "ansible.builtin.command": command}


def _guards(change: ObjectChange) -> list[Json]:
    if not (check := phase_check(change)):
        return []
    verdict = {"register": "phase", "failed_when": "phase.rc != 0 or phase.stdout not in ('', 'Pending')"}
    return [
        _kubectl("Make sure that the claim holds no data", check)
        | verdict
        | {"changed_when": False, "check_mode": False}
    ]


def _change(change: ObjectChange, result: str) -> list[Json]:
    # kubectl has no dry run of a replacement, so --check skips it.
    flags = [] if change.verb == "replace" else [_DRY_RUN]
    task = _kubectl(f"{change.verb.title()} the object", arguments(change), *flags, stdin=given(change))
    verdict = f"{result}.stdout != '' and '(no change)' not in {result}.stdout and ' unchanged' not in {result}.stdout"
    task |= {"register": result} | ({"changed_when": verdict, "check_mode": False} if flags else {})
    return [*_guards(change), task, *_stuck_pods(change)]


def _stuck_pods(change: ObjectChange) -> list[Json]:
    """Deletes those that are not Ready and of an older template."""
    if not may_leave_stuck_pods(change):
        return []
    seen, reading = "(stateful_set.stdout | from_json)", {"changed_when": False, "when": "not ansible_check_mode"}
    is_noticed = f"{seen}.status.observedGeneration | default(0) == {seen}.metadata.generation"
    older = f"--selector=controller-revision-hash,controller-revision-hash!={{{{ {seen}.status.updateRevision }}}}"
    pods = [*in_namespace(change), "--output=json"]
    ready = "selectattr('type', 'eq', 'Ready') | selectattr('status', 'eq', 'True')"
    return [
        _kubectl("Wait for the StatefulSet's new revision", about(change, "get", "--output=json"))
        | reading
        | {"register": "stateful_set", "until": is_noticed, "retries": 30, "delay": 1},
        _kubectl("List older pods", pods, "get", "pods", older) | reading | {"register": "older"},
        _kubectl(
            "Delete a stuck pod", in_namespace(change), "delete", "--ignore-not-found", "pod/{{ item.metadata.name }}"
        )
        | {
            "no_log": True,  # each item is a whole pod, with its variables
            "loop": "{{ (older.stdout | from_json)['items'] if 'stdout' in older else [] }}",
            "when": [
                f"{seen}.metadata.uid in item.metadata.ownerReferences | default([]) | map(attribute='uid')",
                f"item.status.conditions | default([]) | {ready} | list | length == 0",
            ],
        },
    ]


def _wait(change: ObjectChange) -> Json:
    task = _kubectl("Wait for the rollout", about(change, "rollout", "status"), "--timeout={{ rollout_timeout }}")
    return task | {"changed_when": False}


def _undo(change: ObjectChange, result: str) -> Json:
    was_made = [f"{result} is defined", f"{result} is changed", f"{result} is succeeded"]
    if change.verb == "create":
        was_made.append(f"{result}.stdout.endswith(' created')")
    if change.verb == "replace":  # one that failed may have got as far as deleting
        was_made[1:] = [f"{result} is succeeded or ' deleted' in {result}.stdout", "not ansible_check_mode"]
    inverse = change.inverse
    left = {"name": "Not rolled back", "ansible.builtin.debug": {"msg": _Unsafe(f"{change.ref} stays as it is")}}
    if inverse.removes and holds_data(Resource(change.ref, change.patch)):
        return left | {"when": was_made}
    tasks = [*_guards(inverse), _kubectl("Roll back", arguments(inverse), stdin=given(inverse))]
    tasks += _stuck_pods(inverse)
    return {"name": "Roll back", "block": tasks, "rescue": [left], "when": was_made}
