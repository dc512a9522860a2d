"""A real load for a trial, as one more Job, and the figures in its log."""

import math
import re
from collections.abc import Sequence

from lads._generate.systems import System
from lads._kube.pods import containers
from lads._values.incidents import Log
from lads._values.objects import Json, Resource, lookup, parse_quantity
from lads._values.results import Measurement

JOB = "lads-load"
_FIGURES = re.compile(r"^lads-load ([\d.]+) ([\d.]+) ([\d.]+)$", re.MULTILINE)


def with_load(objects: Sequence[Resource], system: System) -> list[Resource]:
    """The objects to run. The Job has the system's own image and variables, and with them its client and password."""
    objects = [each for item in objects for each in (_as_plain_pods(item) if item.kind == "RayCluster" else [item])]
    load = system.load
    services = [item for item in objects if item.kind == "Service" and load and re.search(load["service"], item.name)]
    servers = [each for item in objects for each in containers(item) if system.name in each.program]
    if not (services and servers):
        return objects
    service, server = services[0], servers[0]
    port = next((each["port"] for _, each in service.items("spec", "ports")), 0)
    secrets = [each for item in objects if item.kind == "Secret" for each in _passwords(item)]
    variables = [each for _, each in server.items("env") if lookup(each, ("valueFrom", "secretKeyRef"))] or secrets[:1]
    container = {
        "name": "load",
        "image": server.image,
        # Kubernetes expands $(NAME) in a command, and reads $$ as one dollar.
        "command": [part.replace("$", "$$") for part in (*load["command"], service.name, str(port))],
        "env": variables,
    }
    spec = {"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": JOB}, "spec": spec}
    return [*objects, Resource.of(job, service.ref.namespace)]


def _passwords(secret: Resource) -> list[Json]:
    keys = (key for key in (*secret.map("data"), *secret.map("stringData")) if "password" in key)
    return [{"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": secret.name, "key": key}}} for key in keys]


def measurement_in(logs: Sequence[Log], system: System) -> Measurement | None:
    found = next((found for log in logs if log.pod.startswith(JOB) and (found := _FIGURES.search(log.text))), None)
    return found and Measurement(system.load["name"], *(round(float(each), 2) for each in found.groups()))


def _as_plain_pods(cluster: Resource) -> list[Resource]:
    """What KubeRay would make of a RayCluster, since a trial installs no operator."""
    head = f"{cluster.name}-head"
    service = {"clusterIP": "None", "selector": {"lads.dev/ray": head}, "ports": [{"name": "gcs", "port": 6379}]}
    bodies = [
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": head}, "spec": service},
        _ray_nodes(head, cluster.map("spec", "headGroupSpec"), "--head"),
        *(
            _ray_nodes(f"{cluster.name}-{group['groupName']}".lower(), group, f"--address={head}:6379")
            for _, group in cluster.items("spec", "workerGroupSpecs")
        ),
    ]
    return [Resource.of(body, cluster.ref.namespace) for body in bodies]


def _ray_nodes(name: str, group: Json, role: str) -> Json:
    spec, labels = group["template"]["spec"], {"lads.dev/ray": name}
    amounts = (lookup(spec, ("containers", 0, "resources", side, "cpu")) for side in ("limits", "requests"))
    cores = next(filter(None, map(parse_quantity, amounts)), None)
    # Ray rounds part of a core down, and would run no task on it. KubeRay rounds it up.
    parameters = ({"num-cpus": math.ceil(cores)} if cores else {}) | (group.get("rayStartParams") or {})
    flags = [f"--{flag}={value}" for flag, value in parameters.items()]
    main = spec["containers"][0] | {"command": ["ray", "start", "--block", role, *flags], "args": []}
    template = {"metadata": {"labels": labels}, "spec": spec | {"containers": [main, *spec["containers"][1:]]}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name},
        "spec": {"replicas": group.get("replicas", 1), "selector": {"matchLabels": labels}, "template": template},
    }
