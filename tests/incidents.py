"""Small incidents for the tests of diagnosis and of the loop."""

import json

import lads
from lads._sources.yaml_documents import load_documents
from lads._sources.yaml_writer import to_yaml

NAMESPACE = "docks"


def deployment(name="hoist", pod=None, replicas=1, **container):
    main = {"name": "main", "image": "busybox:1.36", **container}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [main], **(pod or {})}}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def service(name="hoist", app=None, **port):
    spec = {"selector": {"app": app or name}, "ports": [{"port": 80, **port}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def config_map(name, data, kind="ConfigMap"):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "data": data}


def env(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def pod(name="hoist", ready=False, conditions=(), **status):
    owner = {"kind": "ReplicaSet", "name": f"{name}-5f7"}
    metadata = {
        "name": f"{name}-5f7-x",
        "labels": {"app": name, "pod-template-hash": "5f7"},
        "ownerReferences": [owner],
    }
    main = {"name": "main", "ready": ready, "state": {"running": {"startedAt": "2026-01-01T00:00:00Z"}}, **status}
    conditions = [{"type": "Ready", "status": str(ready)}, *conditions]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "status": {"phase": "Running", "conditions": conditions, "containerStatuses": [main]},
    }


def crashing(log, name="hoist", reason="Error", code=1):
    ended = {"terminated": {"reason": reason, "exitCode": code}}
    sick = pod(name, state={"waiting": {"reason": "CrashLoopBackOff"}}, lastState=ended, restartCount=3)
    return {"objects": [sick], "logs": {f"{name}-5f7-x/main": log} if log else {}}


def waiting(reason, message):
    return {"objects": [pod(state={"waiting": {"reason": reason, "message": message}})]}


def unready(message, log=""):
    event = {"involvedObject": {"kind": "Pod", "name": "hoist-5f7-x"}, "reason": "Unhealthy", "message": message}
    return {"objects": [pod()], "events": [event], "logs": {"hoist-5f7-x/main": log}}


def unschedulable(message, *others):
    condition = {"type": "PodScheduled", "status": "False", "message": message}
    return {"objects": [pod(conditions=[condition]), *others]}


def refused(message):
    status = {"conditions": [{"type": "ReplicaFailure", "status": "True", "message": message}]}
    return {
        "objects": [{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "hoist"}, "status": status}]
    }


def write_incident(folder, manifests, **evidence):
    """`manifests` are objects, or the file's text."""
    folder.mkdir(parents=True, exist_ok=True)
    text = manifests if isinstance(manifests, str) else "---\n".join(map(to_yaml, manifests))
    (folder / "app.yaml").write_bytes(text.encode())
    file = folder / "incident.json"
    file.write_text(json.dumps({"namespace": NAMESPACE, "manifests": ["app.yaml"], **evidence}))
    return file


def fix_by_code(folder, manifests, evidence=None, **options):
    return lads.fix(
        write_incident(folder, manifests, **(evidence or {})), **{"no_model": True, "verify": "static", **options}
    )


def objects_in(folder):
    return load_documents((folder / "app.yaml").read_text(), "app.yaml")


def added_lines(result):
    return [
        line[1:].strip() for line in result.diff.splitlines() if line.startswith("+") and not line.startswith("+++")
    ]


def answer(*edits, **more):
    """A large model's."""
    return {"cause": "scripted", "action": "edit", "edits": list(edits), **more}


ELSEWHERE = answer(action="elsewhere")


def swap(search, replace, file="app.yaml", **more):
    return {"file": file, "search": search, "replace": replace, **more}


def put(path, value, of="Deployment/hoist"):
    """A path is from the first container, unless it starts with `spec` or `data`."""
    path = path if path.startswith(("spec", "data")) else f"spec.template.spec.containers[0].{path}"
    return {"object": of, "path": path, **({"delete": True} if value is None else {"value": json.dumps(value)})}


def setting(name, value):
    """A small model's answer about a program's error."""
    return {"fix": "scripted", "setting": name, "value": value}


def correction(*pairs):
    """A small model's answer: for each pair, the first line on offer that holds the one text becomes the other."""

    def reply(request):
        schema = request["response_format"]["json_schema"]["schema"]
        items = schema["properties"]["edits"]["items"]
        lines = [line for form in items.get("anyOf", [items]) for line in form["properties"]["line"]["enum"]]
        edits = ({"line": next(each for each in lines if old in each), "corrected": new} for old, new in pairs)
        return {key: value for key, value in answer(*edits).items() if key in schema["properties"]}

    return reply
