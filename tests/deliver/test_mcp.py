"""`lads mcp`, as installed, driven by the SDK's own client."""

import asyncio
import contextlib
import inspect
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from command_line import copy_of_example
from mcp import Client, StdioServerParameters
from model_server import large_model

from lads._agent.tools import TOOLS
from lads._clients.cluster import Cluster

LADS = str(Path(sys.executable).with_name("lads"))
SECRET = "plum-Orchard-7731-lantern"
SOURCES = f"""\
apiVersion: v1
kind: Secret
metadata: {{name: kiosk}}
stringData:
  key: {SECRET}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: kiosk}}
spec:
  selector:
    matchLabels: {{app: kiosk}}
  template:
    metadata:
      labels: {{app: kiosk}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: web
          image: busybox:1.36
          command: [sh, -ec, 'mkdir /tmp/w; echo open > /tmp/w/hours; exec httpd -f -p 7300 -h $PAGES']
          env:
            - {{name: PAGES, value: /tmp}}
            - {{name: BANNER, value: welcome}}
          readinessProbe: {{tcpSocket: {{port: 7300}}, periodSeconds: 1}}
---
apiVersion: v1
kind: Service
metadata: {{name: kiosk}}
spec:
  selector: {{app: kiosk}}
  ports:
    - {{port: 80, targetPort: 7300}}
"""
PROBE = {"kind": "http", "target": "Service/kiosk", "send": "GET /hours", "expect": "open"}
CURE = {"file": "kiosk.yaml", "search": "value: /tmp}", "replace": "value: /tmp/w}"}
RESPELLING = {"file": "ferry-times.yaml", "search": "time_zone", "replace": "time-zone"}


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "repo"
    folder.mkdir()
    (folder / "kiosk.yaml").write_text(SOURCES)
    (folder / "README.md").write_text(f"The kiosk opens with {SECRET}.\n")
    (folder / ".env").write_text("PRIVATE=not for the client\n")
    (tmp_path / "outside.yaml").write_text("private: not for the client\n")
    (folder / "link.txt").symlink_to(tmp_path / "outside.yaml")
    return folder


class Agent:
    """`heard` is all that the server has sent."""

    def __init__(self, client):
        self.client, self.heard, self.progress = client, [], []

    async def _call(self, tool, arguments):
        async def note(_, __, message):
            self.progress.append(message)
            self.heard.append(message)

        result = await self.client.call_tool(tool, arguments, progress_callback=note)
        self.heard.append(result.model_dump_json())
        return result

    async def call(self, tool, **arguments):
        result = await self._call(tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content or result.content[0].text

    async def refusal(self, tool, **arguments):
        result = await self._call(tool, arguments)
        assert result.is_error, result
        assert "bug in lads" not in result.content[0].text, result.content[0].text
        return result.content[0].text


def in_a_session(flags, script):
    async def run():
        server = StdioServerParameters(command=LADS, args=["mcp", *map(str, flags)], env=dict(os.environ))
        async with Client(server) as client:
            await script(agent := Agent(client))
        return agent

    return asyncio.run(run())


def on(rig):
    return ["--trial", "rig", "--kubeconfig", rig, "--allow-egress"]


def test_a_client_gets_its_edit_proved_on_a_cluster(rig, repo):
    (repo / "kiosk.yaml").write_text(broken := SOURCES.replace("value: /tmp}", "value: /srv/pages}"))
    cure = CURE | {"search": "value: /srv/pages}"}

    async def script(agent):
        brief = await agent.call("open_incident", complaint="The kiosk is down.", target="Deployment/kiosk")
        assert "can't change directory to '/srv/pages'" in brief
        assert "key: <secret-" in brief
        assert "outside" in await agent.refusal("read", file="../outside.yaml")
        assert "<secret-" in await agent.call("search", text="opens with")

        guess = cure | {"replace": "value: /srv/www}"}
        wrong = await agent.call("try_edit", cause="A guess.", edits=[guess], probes=[PROBE])
        assert wrong["outcome"] == "rejected"
        assert "it still fails when run" in wrong["reason"]
        assert "can't change directory to '/srv/www'" in wrong["shown"]
        assert "nothing was written" in await agent.refusal("write_edit")

        right = await agent.call("try_edit", cause="It serves the wrong folder.", edits=[cure])
        assert (right["outcome"], right["proof"]) == ("fixed", "recovered")
        assert [(each["before"], each["after"]) for each in right["probes"]] == [("failed", "passed")]
        assert (right["checks"][-1]["name"], right["checks"][-1]["status"]) == ("review", "not-run")
        assert (repo / "kiosk.yaml").read_text() == broken
        assert await agent.call("write_edit") == {"files": ["kiosk.yaml"], "proof": "recovered"}

    agent = in_a_session(["--repo", repo, "--write", *on(rig)], script)

    assert (repo / "kiosk.yaml").read_text() == broken.replace(cure["search"], cure["replace"])
    assert "Reproducing the fault in a trial" in agent.progress
    assert SECRET not in "".join(agent.heard)


@pytest.mark.long
def test_opening_the_incident_again_does_not_drop_a_probe(rig, repo):
    async def script(agent):
        for probes in ([PROBE], []):
            await agent.call("open_incident", complaint="The kiosk answers 404 for /hours.")
            judged = await agent.call("try_edit", cause="It serves the wrong folder.", edits=[CURE], probes=probes)
            assert (judged["outcome"], len(judged["probes"])) == ("fixed", 1)

    in_a_session(["--repo", repo, *on(rig)], script)


@pytest.mark.parametrize("ending", ["cancels", "dies", "terminates"])
def test_a_client_that_goes_away_leaves_no_scratch_namespace(rig, repo, ending):
    cluster = Cluster.connect("rig", rig, writable=False)
    name = f"kiosk-{ending}-{os.getpid()}"
    (repo / "kiosk.yaml").write_text(SOURCES.replace("kiosk", name))

    def soon(wanted):
        for _ in range(120):
            if found := wanted():
                return found
            time.sleep(0.5)
        raise AssertionError("it did not happen")

    def is_going(namespace):
        body = cluster.get("v1", "Namespace", namespace)
        return body is None or "deletionTimestamp" in body["metadata"]

    def send(**message):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}) + "\n")
        server.stdin.flush()

    command = [LADS, "mcp", "--repo", repo, *on(rig)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        send(id=1, method="initialize", params=hello)
        server.stdout.readline()
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params={"name": "open_incident", "arguments": {"complaint": "It gives 404."}})
        seen = soon(
            lambda: [each for each in cluster.list("apps/v1", "Deployment") if each["metadata"]["name"] == name]
        )
        if ending == "cancels":
            send(method="notifications/cancelled", params={"requestId": 2})
            send(id=3, method="tools/call", params={"name": "fix", "arguments": {}})
            assert "no incident is open" in server.stdout.readline()
        elif ending == "terminates":
            server.terminate()
            assert server.wait(30) == 0
        else:
            server.stdout.close()
            server.stdin.close()
            assert server.wait(30) == 0
        assert is_going(seen[0]["metadata"]["namespace"])


def test_the_flags_alone_set_what_is_offered(repo):
    offered = {}

    async def script(agent):
        offered.clear()
        offered.update({each.name: each for each in (await agent.client.list_tools()).tools})
        prompt = await agent.client.get_prompt("fix_incident", {"complaint": "404"})
        assert prompt.messages[0].content.text.endswith("The complaint: 404")

    in_a_session(["--repo", repo], script)
    assert not {"write_edit", "scan"} & offered.keys()
    assert not any(each.annotations.destructive_hint for each in offered.values())

    in_a_session(["--repo", repo, "--write", "--live", "unused"], script)
    assert {name for name, each in offered.items() if each.annotations.destructive_hint} == {"write_edit", "generate"}
    for name, method in TOOLS.items():
        assert offered[name].description == method.__doc__
        assert ["self", *offered[name].input_schema["properties"]] == list(inspect.signature(method).parameters)
    told = [[name, each.description, each.input_schema] for name, each in offered.items()]
    assert len(json.dumps(told, separators=(",", ":"))) < 2500 * 3  # characters a token, at the least


def test_no_argument_reaches_outside_the_repo_or_a_secret(repo):
    async def script(agent):
        for path in ("../outside.yaml", str(repo.parent / "outside.yaml"), "link.txt", ".env"):
            await agent.refusal("read", file=path)
            await agent.refusal("check", path=path)
            await agent.refusal("open_incident", file=path)
            await agent.refusal("open_incident", complaint="404", source=path)
            await agent.refusal("generate", intent="two replicas", source=path)
        assert "<secret-" in await agent.call("read", file="README.md")
        await agent.call("open_incident", complaint="The kiosk answers 404.", target="Deployment/kiosk")
        escape = await agent.call(
            "try_edit", cause="", edits=[{"file": "../new.yaml", "search": "", "replace": "a: 1"}]
        )
        assert escape["outcome"] == "rejected"
        assert "outside" in escape["reason"]
        assert "schema" in await agent.refusal("try_edit", cause="", edits=[{"file": "kiosk.yaml"}])
        await agent.call("get", kind="Secret", name="kiosk")
        key = await agent.call("trace", target="Secret/kiosk", path="stringData.key")
        assert key["location"] == "kiosk.yaml:5"

        unproved = await agent.call("try_edit", cause="It serves the wrong folder.", edits=[CURE])
        assert unproved["outcome"] == "suggested"
        assert "nothing was written" in await agent.refusal("write_edit")
        assert (await agent.call("confirm_healthy", cause="It is fine."))["outcome"] == "abstained"
        made = await agent.call("generate", intent="Redis with 2 GiB of memory", system="redis")
        assert not made["written"]

    heard = "".join(in_a_session(["--repo", repo, "--write", "--verify", "static"], script).heard)

    assert SECRET not in heard
    assert "not for the client" not in heard
    assert (repo / "kiosk.yaml").read_text() == SOURCES


def test_with_no_review_an_edit_that_only_deletes_is_held_back(repo):
    async def script(agent):
        await agent.call("open_incident", complaint="The kiosk answers 404.")
        edit = {"object": "Deployment/kiosk", "path": "spec.template.spec.containers[web].env[BANNER]", "delete": True}
        judged = await agent.call("try_edit", cause="The banner breaks it.", edits=[edit])
        assert (judged["outcome"], judged["risk"]) == ("suggested", "high")
        assert "no large model reviewed" in judged["reason"]

    in_a_session(["--repo", repo, "--verify", "static"], script)


def test_the_servers_own_model_reviews_and_can_lower_the_outcome(tmp_path):
    repo = copy_of_example(tmp_path)

    async def script(agent):
        await agent.call("open_incident", file="incident.json")
        for outcome, status in (("suggested", "failed"), ("fixed", "passed")):
            judged = await agent.call("try_edit", cause="The key is misspelt.", edits=[RESPELLING])
            assert (judged["outcome"], judged["checks"][-1]["status"]) == (outcome, status)

    with large_model([], objections=["feature"]) as model:
        in_a_session(["--repo", repo, "--verify", "static", "--base-url", model.url], script)

    assert (len(model.reviews), model.requests) == (2, [])
    assert "misspelt" not in json.dumps(model.reviews)


def test_check_sees_the_working_tree_and_a_stale_incident_is_refused(tmp_path):
    repo = copy_of_example(tmp_path)
    file = repo / "ferry-times.yaml"

    async def script(agent):
        assert (await agent.call("check", path="ferry-times.yaml"))["faults"][0]["where"].startswith(
            "ferry-times.yaml:"
        )
        await agent.call("open_incident", file="incident.json")
        assert (await agent.call("fix"))["outcome"] == "fixed"
        file.write_text(mine := file.read_text().replace("time_zone", "time-zone") + "# mine\n")
        assert "ferry-times.yaml has changed" in await agent.refusal("write_edit")
        assert (await agent.call("check", path="ferry-times.yaml"))["faults"] == []
        assert file.read_text() == mine

    in_a_session(["--repo", repo, "--write", "--verify", "static"], script)


def test_a_live_cluster_is_scanned_and_left_as_it_is(rig):
    cluster, namespace = Cluster.connect("rig", rig, writable=True), f"mcp-live-{os.getpid()}"
    claim = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "absent",
        "resources": {"requests": {"storage": "1Mi"}},
    }

    async def script(agent):
        assert "faults" in await agent.call("scan", namespace=namespace)
        brief = await agent.call("open_incident", target="PersistentVolumeClaim/tickets", namespace=namespace)
        assert "storageClassName: absent" in brief
        assert "no files" in await agent.refusal("open_incident", file="pyproject.toml")
        await agent.refusal("read", file="pyproject.toml")

    with contextlib.ExitStack() as stack:
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
        stack.callback(cluster.delete, "v1", "Namespace", namespace)
        metadata = {"name": "tickets", "namespace": namespace}
        cluster.create({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": claim})
        in_a_session(["--live", "rig", "--kubeconfig", rig, "--verify", "static"], script)
