"""Workloads on the embedded control plane, with the pod status that a kubelet would have written."""

import copy
import secrets
import time
from datetime import UTC, datetime

from lads._clients.cluster import Cluster

LONG_AGO = "2020-01-01T00:00:00Z"


def stamp(seconds_ago=0):
    return datetime.fromtimestamp(time.time() - seconds_ago, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def manifest(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def template(name, pod=None, **container):
    main = {"name": "main", "image": "busybox:1.36", "command": ["sleep", "3600"], **container}
    spec = {"containers": [main], "terminationGracePeriodSeconds": 0, **(pod or {})}
    return {"metadata": {"labels": {"app": name}}, "spec": spec}


def deployment(name, replicas=1, pod=None, **container):
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}}
    return manifest("apps/v1", "Deployment", name, spec=spec | {"template": template(name, pod, **container)})


def service(name, app=None, target=80):
    spec = {"selector": {"app": app or name}, "ports": [{"port": 80, "targetPort": target}]}
    return manifest("v1", "Service", name, spec=spec)


def _status(ready, **container):
    base = {"name": "main", "image": "busybox:1.36", "imageID": "", "ready": ready, "restartCount": 0}
    return {
        "phase": "Running",
        "startTime": LONG_AGO,
        "conditions": [{"type": "PodScheduled", "status": "True"}, {"type": "Ready", "status": str(ready)}],
        "containerStatuses": [base | container],
    }


def running(ready=True):
    return _status(ready, state={"running": {"startedAt": LONG_AGO}})


def crashing():
    ended = {"terminated": {"exitCode": 1, "startedAt": stamp(9), "finishedAt": stamp(8)}}
    return _status(False, state={"waiting": {"reason": "CrashLoopBackOff"}}, lastState=ended, restartCount=4)


def eventually(look, seconds=120):
    ends = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < ends, "it did not come about"
        time.sleep(0.5)
    return found


def recorded(cluster):
    """A read-only twin of the cluster, and the list that each of its requests is added to."""
    requests, connection = [], copy.copy(cluster._connection)

    def send(method, path, *rest, **options):
        requests.append(f"{method} {path}")
        return cluster._connection.send(method, path, *rest, **options)

    connection.send = send
    return Cluster(connection, writable=False), requests


class Stage:
    """A namespace of its own on any cluster."""

    def __init__(self, cluster):
        self.cluster, self.namespace = cluster, f"scan-test-{secrets.token_hex(4)}"
        cluster.create(manifest("v1", "Namespace", self.namespace))
        account = manifest("v1", "ServiceAccount", "default")
        cluster.patch("v1", "ServiceAccount", "default", self.namespace, account, style="apply")

    def add(self, *bodies):
        for body in bodies:
            self.cluster.create(body | {"metadata": body["metadata"] | {"namespace": self.namespace}})

    def pods(self, app):
        return list(self.cluster.list("v1", "Pod", self.namespace, f"app={app}"))

    def run(self, workload, status, exposed=False, node="elsewhere"):
        name, spec = workload["metadata"]["name"], workload["spec"]
        spec["template"]["spec"]["nodeName"] = node
        self.add(workload, *([service(name)] if exposed else []))
        for pod in eventually(lambda: len(pods := self.pods(name)) == spec["replicas"] and pods):
            path = f"/api/v1/namespaces/{self.namespace}/pods/{pod['metadata']['name']}/status"
            self.cluster._json("PATCH", path, body={"status": status}, content_type="application/merge-patch+json")

    def remove(self):
        self.cluster.kill_pods(self.namespace)
        self.cluster.delete("v1", "Namespace", self.namespace)
