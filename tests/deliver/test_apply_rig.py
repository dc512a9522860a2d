"""`--apply`, `lads undo`, playbooks and the AIOpsLab agent, on real pods. They mostly wait, so all start together."""

import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from aiopslab_driver import drive
from incidents import answer, env, put
from model_server import large_model
from staged_cluster import Stage, deployment, eventually, manifest, service, template

from lads._clients.cluster import Cluster
from lads._clients.kube_tools import kubectl_for
from lads._deliver.apply import commands
from lads._deliver.apply.commands import playbook
from lads._deliver.apply.plan import changes_between
from lads._evidence.redaction.redactor import Redactor
from lads._values.objects import Resource
from lads.aiopslab import Agent

pytestmark = pytest.mark.rig

SERVE = "mkdir -p /tmp/w; echo ok > /tmp/w/index.html; exec httpd -f -p 7300 -h /tmp/w"
PROBE = {"httpGet": {"path": "/", "port": 7300}, "periodSeconds": 1, "timeoutSeconds": 10}
SERVER = {"command": ["sh", "-c", SERVE], "ports": [{"containerPort": 7300}], "readinessProbe": PROBE}


class Site(Stage):
    """A namespace, and a user's shell with a kubeconfig and a data folder of its own."""

    def __init__(self, kubectl, folder):
        super().__init__(Cluster.connect("rig", kubectl.kubeconfig, writable=True))
        self.folder, self.kubeconfig = folder, kubectl.kubeconfig
        path = os.pathsep.join((str(kubectl.program.parent), str(Path(sys.executable).parent), os.environ["PATH"]))
        own = {"KUBECONFIG": self.kubeconfig, "LADS_DATA_DIR": folder, "ANSIBLE_HOME": folder, "LC_ALL": "C.UTF-8"}
        self.environment = os.environ | {name: str(value) for name, value in own.items()} | {"PATH": path}

    def command(self, *flags, target="deploy/web"):
        return [sys.executable, "-m", "lads", "fix", target, "-n", self.namespace, "--verify", "static", *flags]

    def shell(self, argv, typed=""):
        return subprocess.run(argv, env=self.environment, cwd=self.folder, input=typed, capture_output=True, text=True)

    def fix(self, *flags, typed="", **more):
        done = self.shell(self.command("--apply", "rig", "-o", "json", *flags, **more), typed)
        assert done.stdout, done.stderr
        return json.loads(done.stdout), done.stderr

    def container(self, kind="Deployment"):
        return self.cluster.get("apps/v1", kind, "web", self.namespace)["spec"]["template"]["spec"]["containers"][0]

    def until(self, words):
        """Waits until the status of a pod holds these words."""
        eventually(lambda: any(words in json.dumps(pod["status"]) for pod in self.pods("web")), 240)

    def until_ready(self):
        eventually(lambda: any(each.get("status", {}).get("readyReplicas") for each in self.deployments()), 240)

    def deployments(self):
        return self.cluster.list("apps/v1", "Deployment", self.namespace)


def wrong_edit_is_rolled_back_and_the_model_is_told(site):
    script = f'[ $TIDE = slack ] || {{ echo "error: cannot moor at $TIDE (ebb, flood, slack)"; exit 1; }}; {SERVE}'
    site.add(deployment("web", **SERVER | {"command": ["sh", "-c", script], "env": env(TIDE="ebb")}))
    site.until("CrashLoopBackOff")
    between = []

    def second(_):
        between.append(site.container()["env"])
        return answer(put("env[TIDE].value", "slack", "Deployment/web"))

    with large_model([answer(put("env[TIDE].value", "flood", "Deployment/web")), second]) as model:
        result, said = site.fix("--yes", "--base-url", model.url)
    assert [each["accepted"] for each in result["attempts"] if each["edits"]] == [False, True], said
    assert between == [env(TIDE="ebb")]
    assert re.search("(?s)rolled back.*cannot moor at flood", model.requests[1]["messages"][-1]["content"])
    assert (result["outcome"], result["proof"], result["applied"]) == ("fixed", "recovered", True)
    assert site.container()["env"] == env(TIDE="slack")


def cause_in_another_namespace_is_mended_with_no_repo(site):
    far = Stage(site.cluster)
    try:
        far.add(deployment("store", **SERVER), service("store", "stall", target=7300))
        call = {"exec": {"command": ["wget", "-qO-", f"http://store.{far.namespace}"]}, "timeoutSeconds": 10}
        site.add(deployment("web", **SERVER | {"readinessProbe": call | {"periodSeconds": 3}}))
        site.until('"started": true')
        eventually(lambda: "Readiness" in str([*site.cluster.list("v1", "Event", site.namespace)]), 240)
        look = answer(action="look", look=[{"tool": "get", "kind": "svc", "name": "store", "namespace": far.namespace}])
        with large_model([look, answer(put("spec.selector.app", "store", f"{far.namespace}/Service/store"))]) as model:
            result, said = site.fix("--yes", "--base-url", model.url)
        assert (result["outcome"], result["proof"], result["applied"]) == ("fixed", "recovered", True), (said, result)
        site.shell([sys.executable, "-m", "lads", "undo", "--apply", "rig", "--yes"])
        assert site.cluster.get("v1", "Service", "store", far.namespace)["spec"]["selector"] == {"app": "stall"}
    finally:
        far.remove()


def undo_works_after_a_kill_in_mid_apply(site):
    site.add(deployment("web", **SERVER, image="BusyBox:1.36"))
    site.until("InvalidImageName")
    result, said = site.fix("--no-model", typed="n\n")
    assert 'image: "BusyBox:1.36" -> "busybox:1.36"\nGo ahead? [y/N]' in said
    assert (result["outcome"], result["applied"], site.container()["image"]) == ("suggested", False, "BusyBox:1.36")

    command = site.command("--apply", "rig", "--yes", "--no-model")
    for sent, left in ((signal.SIGTERM, "BusyBox:1.36"), (signal.SIGKILL, "busybox:1.36")):
        site.until("InvalidImageName")
        with subprocess.Popen(command, env=site.environment, stderr=subprocess.PIPE, text=True) as run:
            assert any("watching for recovery" in line for line in run.stderr)
            run.send_signal(sent)
            run.communicate()
        assert site.container()["image"] == left
    undone = site.shell([sys.executable, "-m", "lads", "undo", "--apply", "rig"], typed="y\n")
    assert (undone.returncode, undone.stdout) == (0, "Deployment/web has its earlier values again.\n"), undone.stderr
    assert site.container()["image"] == "BusyBox:1.36"


def stateful_set_gets_past_its_stuck_pod(site):
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template("web", image="BusyBox:1.36")}
    site.add(manifest("apps/v1", "StatefulSet", "web", spec=spec))
    site.until("InvalidImageName")
    result, said = site.fix("--yes", "--no-model", target="sts/web")
    assert (result["outcome"], result["proof"]) == ("fixed", "recovered"), said


def playbook_mends_the_fault_and_then_changes_nothing(site):
    # The command is one item where it should be several, so the patch has to carry all of this text.
    text = "{{ 6 * 7 }} {% raw %} $HOME `touch ran` '; touch ran; ' \"é\""
    site.add(deployment("web", command=["sh -c 'sleep 3600'", text]))
    site.until("executable file not found")
    wanted = ["sh", "-c", "sleep 3600", text]
    patch, play = (
        site.shell(site.command("--live", "rig", "--no-model", "-o", form)).stdout for form in ("patch", "ansible")
    )
    (site.folder / "mend.yaml").write_text(play)
    for changed in (1, 0):
        run = site.shell(["ansible-playbook", "mend.yaml"])
        assert re.search(rf"ok=2 +changed={changed} +unreachable=0 +failed=0", run.stdout), run.stdout + run.stderr
        assert site.container()["command"] == wanted
        assert next(site.deployments())["status"]["readyReplicas"] == 1
    assert site.shell(["sh", "-c", patch]).stdout == "deployment.apps/web patched (no change)\n"
    assert not (site.folder / "ran").exists()


def playbook_that_does_not_help_takes_itself_back(site):
    old, account = deployment("web"), manifest("v1", "ServiceAccount", "robot")
    site.add(old)
    sides = ([old], [deployment("web", image="busybox:0.0"), account])
    changes = changes_between(*([Resource.of(body, site.namespace) for body in side] for side in sides), (), Redactor())
    (site.folder / "mend.yaml").write_text(playbook(changes, None))
    for flags, recap in ((["--check"], "changed=2 .* failed=0"), ([], "changed=4 .* failed=1")):
        run = site.shell(["ansible-playbook", "mend.yaml", "-e", "kube_context=rig rollout_timeout=2s", *flags])
        assert re.search(recap, run.stdout), run.stdout + run.stderr
        assert site.container()["image"] == "busybox:1.36"
        assert site.cluster.get("v1", "ServiceAccount", "robot", site.namespace) is None


def playbook_gets_past_a_stuck_pod_replaces_and_deletes(site):
    def state(image, value):
        spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template("web", image=image)}
        frozen = manifest("v1", "ConfigMap", "c", data={"a": value}, immutable=True)
        return [manifest("apps/v1", "StatefulSet", "web", spec=spec), frozen]

    sides = ([*state("BusyBox:1.36", "1"), manifest("v1", "ServiceAccount", "robot")], state("busybox:1.36", "2"))
    site.add(*sides[0])
    site.until("InvalidImageName")
    changes = changes_between(*([Resource.of(body, site.namespace) for body in side] for side in sides), (), Redactor())
    (site.folder / "mend.yaml").write_text(playbook(changes, "rig"))
    for flags, value in ((["--check"], "1"), ([], "2")):
        run = site.shell(["ansible-playbook", "mend.yaml", *flags])
        assert run.returncode == 0, run.stdout + run.stderr
        assert site.cluster.get("v1", "ConfigMap", "c", site.namespace)["data"] == {"a": value}
    assert site.cluster.get("v1", "ServiceAccount", "robot", site.namespace) is None
    assert site.cluster.get("apps/v1", "StatefulSet", "web", site.namespace)["status"]["readyReplicas"] == 1
    refused = [replace(each, patch=each.patch | {"data": {"no key": ""}}) for each in changes if each.verb == "replace"]
    assert "would refuse" in site.shell(["sh", "-c", commands.script(refused, "rig")]).stderr
    assert site.cluster.get("v1", "ConfigMap", "c", site.namespace)["data"] == {"a": "2"}
    assert site.shell(["sh", "-c", commands.script([each.inverse for each in changes], "rig")]).returncode == 0
    assert site.cluster.get("v1", "ConfigMap", "c", site.namespace)["data"] == {"a": "1"}
    assert site.cluster.get("v1", "ServiceAccount", "robot", site.namespace)


def throttled_container_is_resized_and_measured_again(site):
    work = "stress-ng -q --cpu 1 --cpu-method int64 --cpu-load 3 --cpu-load-slice 2"
    limits = {"limits": {"cpu": "20m"}, "requests": {"cpu": "10m"}}
    site.add(deployment("web", image="stress-ng:latest", command=work.split(), resources=limits))
    site.until_ready()
    result, said = site.fix("--yes", "--no-model")
    assert (result["outcome"], result["findings"][0]["fault"]) == ("fixed", "cpu-saturation"), said
    assert "throttled in" in next(each["detail"] for each in result["checks"] if each["name"] == "recovery")


def agent_answers_the_four_tasks(site):
    site.add(deployment("web", **SERVER), service("front", "web", target=9999))
    site.until_ready()
    eventually(
        lambda: (
            '"ready": true' in json.dumps([*site.cluster.list("discovery.k8s.io/v1", "EndpointSlice", site.namespace)])
        )
    )

    def ask(task):
        return drive(Agent("rig", kubeconfig=site.kubeconfig, no_model=True), task, site.namespace, site.environment)

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(ask, ("detection", "localization", "analysis")))
    analysis = {"system_level": "Virtualization", "fault_type": "Misconfiguration"}
    assert answers == [(["Yes"], []), ([["front"]], []), ([analysis], [])]
    submitted, made = ask("mitigation")
    assert (submitted, len(made)) == ([], 1)
    assert site.cluster.get("v1", "Service", "front", site.namespace)["spec"]["ports"][0]["targetPort"] == 7300
    assert ask("detection") == (["No"], [])


STORIES = (
    wrong_edit_is_rolled_back_and_the_model_is_told,
    cause_in_another_namespace_is_mended_with_no_repo,
    undo_works_after_a_kill_in_mid_apply,
    stateful_set_gets_past_its_stuck_pod,
    playbook_mends_the_fault_and_then_changes_nothing,
    playbook_that_does_not_help_takes_itself_back,
    playbook_gets_past_a_stuck_pod_replaces_and_deletes,
    throttled_container_is_resized_and_measured_again,
    agent_answers_the_four_tasks,
)


@pytest.mark.long
def test_stories(rig, cache, tmp_path_factory):
    """One test and not many, so that pytest-xdist does not start all of the stories on each of its workers."""

    def told(story, folder):
        site = Site(kubectl, folder)
        try:
            story(site)
        finally:
            site.remove()

    with kubectl_for(cache, "rig", rig) as kubectl, ThreadPoolExecutor(len(STORIES)) as pool:
        runs = [pool.submit(told, story, tmp_path_factory.mktemp("site")) for story in STORIES]
    if failures := [error for run in runs if (error := run.exception())]:
        raise failures[0] if len(failures) == 1 else BaseExceptionGroup("stories failed", failures)
