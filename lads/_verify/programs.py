"""Asking a program itself, in the trial: for its options, and whether it takes a configuration.

A check takes seconds and many share one namespace, so several edits are sifted for the price of one run.
"""

import copy
import functools
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from lads._kube.pods import Container, spec_path
from lads._values.objects import Json, Ref, Resource, leaves, lookup
from lads._values.runtime import Progress
from lads._verify.dependencies import RunTrial

_FILE = re.compile(r"/[\w./-]*(?:\.(?:conf|cfg|ya?ml)|file)$")
_PATH = re.compile(r"(?<![\w/:.])(?:/[\w.-]+){2,}")
_FROM_THE_SOURCES = ("configMap", "secret", "projected", "downwardAPI")
_NOT_FOR_A_JOB = ("args", "ports", "lifecycle", "livenessProbe", "readinessProbe", "startupProbe")


@functools.cache
def _commands() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


def is_known(container: Container) -> bool:
    return container.program in _commands()


def help_of(run: RunTrial, containers: Sequence[Container], progress: Progress) -> str:
    known = {each.image: each for each in containers if "help" in _commands().get(each.program, ())}
    jobs = [
        _job(f"help-{number}", each, _bare(each), _commands()[each.program]["help"])
        for number, each in enumerate(known.values())
    ]
    if not jobs:
        return ""
    progress("Reading the program's own help in a trial")
    logs = run(jobs, [job.ref for job in jobs], baseline=True).evidence.logs
    return "\n".join(log.text for log in logs if log.pod.startswith("help-"))


def defaults_in(errors: str, run: RunTrial, container: Container) -> list[str]:
    """The variables of its image that hold a path which the errors name. No manifest shows them."""
    if not (paths := set(_PATH.findall(errors))):
        return []
    job = _job("help-variables", container, _bare(container), "env")
    logs = run([job], [job.ref], baseline=True).evidence.logs
    return [line for log in logs for line in log.text.splitlines() if line.partition("=")[2] in paths]


def can_check(container: Container) -> bool:
    """An init container or a shell may write the configuration, and a check would not see that."""
    is_wrapped = any(re.fullmatch(r"(\S*/)?(ba|a)?sh", str(word)) for word in container.get("command") or ())
    has_init = container.workload.get(*spec_path(container.workload), "initContainers")
    return "check" in _commands().get(container.program, ()) and not (has_init or is_wrapped)


def refusals(run: RunTrial, variants: Sequence[tuple[Container, Sequence[Resource]]]) -> list[str]:
    """For each container with the objects that it is rendered among, why its check fails, or "" if it does not."""
    objects: dict[Ref, Resource] = {}
    jobs = []
    for number, (container, rendered) in enumerate(variants):
        maps = {item.name: f"check-{number}-{item.name}" for item in rendered if item.kind == "ConfigMap"}
        for item in (item for item in rendered if not item.runs_pods):
            body = copy.deepcopy(item.body)
            body["metadata"]["name"] = maps[item.name] if item.kind == "ConfigMap" else item.name
            own = Resource.of(body, item.ref.namespace)
            objects[own.ref] = own
        jobs.append(
            _job(f"check-{number}", container, _alone(container, maps), _commands()[container.program]["check"])
        )
    seen = run([*objects.values(), *jobs], [job.ref for job in jobs], baseline=True)
    failed = {each.ref for each in seen.symptoms if each.code in ("job-failed", "crashing")}
    said = {job.ref: [log.text for log in seen.evidence.logs if log.pod.startswith(f"{job.name}-")] for job in jobs}
    return ["".join(said[job.ref][:1]).strip() if job.ref in failed else "" for job in jobs]


def _bare(container: Container) -> Json:
    return {"containers": [{"name": "program", "image": container.image}]}


def _alone(container: Container, maps: dict[str, str]) -> Json:
    """Its pod with no other container and no data, reading its own copies of the ConfigMaps."""
    pod = container.workload.map(*spec_path(container.workload))
    own = {key: value for key, value in container.get().items() if key not in _NOT_FOR_A_JOB}
    kept = {each["name"]: each for each in pod.get("volumes") or () if each.keys() & _FROM_THE_SOURCES}
    names = dict.fromkeys(mount["name"] for mount in own.get("volumeMounts") or ())
    volumes = [kept.get(name, {"name": name, "emptyDir": {}}) for name in names]
    spec: Json = copy.deepcopy({"containers": [own], "volumes": volumes})
    for path, name in list(leaves(spec)):
        if path[-1] == "name" and str(path[-2]).startswith("configMap"):
            lookup(spec, path[:-1])["name"] = maps.get(name, name)
    return spec


def _job(name: str, container: Container, spec: Json, command: str) -> Resource:
    workload, known = container.workload, _commands().get(container.program, {})
    words = map(str, (*(container.get("command") or ()), *(container.get("args") or ())))
    file = next((found[0] for found in map(_FILE.search, words) if found), known.get("file"))
    spec["containers"][0]["command"] = [word.format(file=file) for word in command.split()]
    if context := container.get("securityContext"):
        spec["containers"][0]["securityContext"] = context
    pod = workload.map(*spec_path(workload))
    spec |= {key: pod[key] for key in ("securityContext", "imagePullSecrets") if key in pod}
    template = {"spec": {**spec, "restartPolicy": "Never"}}
    body = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}}
    return Resource.of(body | {"spec": {"backoffLimit": 0, "template": template}}, workload.ref.namespace)
