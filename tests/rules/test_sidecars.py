"""A Job whose work is done, and whose other container runs on."""

import pytest
from incidents import added_lines, fix_by_code, write_incident

import lads

LIMITS = {"limits": {"memory": "32Mi"}}
WORK = "until wget -qO- http://127.0.0.1:7300/hostname; do sleep 1; done"
SERVER = "exec httpd -f -p 7300 -h /etc"


def job(other):
    pod = [
        {"name": name, "image": "busybox:1.36", "command": ["sh", "-c", script], "resources": LIMITS}
        for name, script in (("main", WORK), ("other", other))
    ]
    spec = {"template": {"spec": {"restartPolicy": "Never", "containers": pod}}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "hoist"}, "spec": spec}


def half_done():
    statuses = [
        {"name": "main", "ready": False, "state": {"terminated": {"exitCode": 0}}},
        {"name": "other", "ready": True, "state": {"running": {"startedAt": "2026-01-01T00:00:00Z"}}},
    ]
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "hoist-x", "ownerReferences": [{"kind": "Job", "name": "hoist"}]},
        "spec": {"restartPolicy": "Never"},
        "status": {"phase": "Running", "containerStatuses": statuses},
    }
    return {"objects": [pod]}


def test_the_container_moves_with_its_limits(tmp_path):
    result = fix_by_code(tmp_path, [job(SERVER)], half_done())
    assert (result.outcome, result.findings[0].fault) == ("suggested", "lingering-sidecar")
    assert {"initContainers:", "restartPolicy: Always"} <= set(added_lines(result))


@pytest.mark.rig
@pytest.mark.long
@pytest.mark.parametrize(
    ("manifest", "outcome"),
    [(job(SERVER), "fixed"), (job("exec httpd -f -p $((73*100)) -h /etc"), "suggested")],
    ids=["it serves the one that finished", "nothing shows what it is for"],
)
def test_a_run_confirms_it_only_for_a_container_that_serves(manifest, outcome, rig, tmp_path):
    file = write_incident(tmp_path, [manifest], **half_done())
    result = lads.fix(file, no_model=True, verify="run", trial="rig", allow_egress=True, kubeconfig=rig)
    assert (result.outcome, result.findings[0].fault) == (outcome, "lingering-sidecar")
