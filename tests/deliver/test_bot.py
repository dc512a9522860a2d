"""`lads serve` from end to end: a real Alertmanager, a real API server, and a real Gitea."""

import html
import re
import threading

import payloads
import pytest
from bots import PATIENCE, SECRET, Bot, alertmanager, kubeconfig_for, node_with_log, tapped
from forges import GiteaProject, checkout_of, git, push
from incidents import ELSEWHERE, answer, config_map, env, put
from model_server import large_model, scripted_model
from staged_cluster import Stage, crashing, deployment, eventually, running, service

from lads._api.pulls import PullSettings
from lads._api.settings import Settings
from lads._clients.cluster import Cluster
from lads._clients.control_plane import control_plane
from lads._clients.git import GitOrigin
from lads._clients.programs import NoBuildError
from lads._deliver.bot.server import serve
from lads._deliver.bot.web import ServeSettings
from lads._sources.yaml_documents import load_documents
from lads._sources.yaml_writer import to_yaml
from lads._values.errors import InputError

pytest_plugins = ["forges"]

OPTIONS = config_map("options", {"time-zone": "UTC"})


def reading(name, key="timezone", **more):
    return deployment(
        name, env=[{"name": "ZONE", "valueFrom": {"configMapKeyRef": {"name": "options", "key": key}}}], **more
    )


def text_of(*bodies):
    return "---\n".join(map(to_yaml, bodies))


def break_by_key(stage, *names):
    status = running(ready=False)
    message = f"couldn't find key timezone in ConfigMap {stage.namespace}/options"
    status["containerStatuses"][0]["state"] = {"waiting": {"reason": "CreateContainerConfigError", "message": message}}
    stage.add(OPTIONS)
    for name in names:
        stage.run(reading(name), status | {"phase": "Pending"})


def restarts(pod):
    return sum(each["restartCount"] for each in pod["status"].get("containerStatuses", ()))


def alerts_for(stage, *names):
    each = (
        payloads.alert("KubeDeploymentReplicasMismatch", namespace=stage.namespace, deployment=name) for name in names
    )
    return payloads.alertmanager(*each)


@pytest.fixture
def forge(gitea):
    return GiteaProject(gitea)


@pytest.fixture(scope="module")
def own_control_plane(cache):
    """These tests add Nodes and hundreds of pods, and it is quicker to throw it all away than to delete them."""
    try:
        with control_plane(cache) as cluster:
            yield cluster
    except NoBuildError as error:
        pytest.skip(str(error))


@pytest.fixture
def stage(own_control_plane):
    return Stage(own_control_plane)


@pytest.fixture
def bot_with(tmp_path, stage):
    def make(forge, *flags, **variables):
        return Bot(
            tmp_path,
            forge,
            kubeconfig_for(stage.cluster, tmp_path / "kubeconfig"),
            stage.namespace,
            *flags,
            **variables,
        )

    return make


@pytest.mark.rig
def test_an_alert_leads_to_one_proven_pull_request_that_cures_the_workload(rig, forge, tmp_path):
    script = "echo loading 96 MiB; dd if=/dev/zero of=/dev/null bs=96M count=1; exec httpd -f -p 7300"
    probe = {"tcpSocket": {"port": 7300}, "periodSeconds": 1}
    broken = deployment(
        "checkout", command=["sh", "-ec", script], readinessProbe=probe, resources={"limits": {"memory": "64Mi"}}
    )
    checkout = checkout_of(forge.push_url, tmp_path / "checkout", {"apps/checkout.yaml": to_yaml(broken)})
    stage = Stage(cluster := Cluster.connect("rig", rig, writable=True))
    flags = ["--no-model", "--verify", "run", "--trial", "rig", "--allow-egress", "--environment", "prod"]
    try:
        stage.add(broken)
        with (
            Bot(tmp_path, forge, rig, stage.namespace, *flags) as bot,
            alertmanager(tmp_path, bot, ["namespace"]) as fire,
        ):
            [pod] = eventually(lambda: [each for each in stage.pods("checkout") if restarts(each) >= 2], PATIENCE)
            fire([{"alertname": "KubePodCrashLooping", "namespace": stage.namespace, "pod": pod["metadata"]["name"]}])
            [done] = eventually(lambda: bot.logged("done"), PATIENCE)
            assert (done["outcome"], done["action"]) == ("fixed", "opened")
            assert f'href="{done["url"]}"' in bot.get("/")
        [pull] = forge.pulls()
        assert pull.title.startswith("fix(prod/checkout): raise memory limit from 64Mi to ")
        assert "**recovered**" in pull.body
        assert [secret for secret in (forge.token, SECRET) if secret in "".join(bot.lines)] == []

        forge.merge(pull.number)
        git(checkout, "pull", "-q", "--ff-only", "origin", "main")
        [merged] = load_documents((checkout / "apps/checkout.yaml").read_text(), "checkout.yaml")
        cluster.patch("apps/v1", "Deployment", "checkout", stage.namespace, merged, style="apply")
        eventually(
            lambda: cluster.get("apps/v1", "Deployment", "checkout", stage.namespace)["status"].get(
                "availableReplicas"
            ),
            PATIENCE,
        )
    finally:
        stage.remove()


@pytest.mark.control_plane
def test_a_thousand_alerts_for_five_workloads_give_five_pull_requests(bot_with, forge, stage, tmp_path):
    names = ["bollard", "capstan", "davit", "hoist", "winch"]
    checkout = checkout_of(forge.push_url, tmp_path / "checkout", {"all.yaml": text_of(OPTIONS, *map(reading, names))})
    break_by_key(stage, *names)
    pods = [stage.pods(name)[0]["metadata"]["name"] for name in names]
    labels = {"alertname": "KubeContainerWaiting", "namespace": stage.namespace}
    with bot_with(forge, max_per_hour=50) as bot, alertmanager(tmp_path, bot, ["shard"]) as fire:
        fire([labels | {"pod": pods[n % 5], "shard": str(n // 10), "replica": str(n)} for n in range(1000)])
        eventually(lambda: len(bot.logged("accepted")) >= 100, PATIENCE)
        bot.await_idle()
        assert 'lads_pull_requests_total{action="opened"} 5.0' in bot.get("/metrics")
    assert len(bot.logged("working")) == 5
    pulls = forge.pulls()
    assert sorted((each.title.split("/")[1].split(")")[0], each.draft) for each in pulls) == [
        (name, False) for name in names
    ]
    git(checkout, "fetch", "-q", "origin")
    assert {git(checkout, "diff", "--numstat", "main", f"origin/{each.branch}") for each in pulls} == {"1\t1\tall.yaml"}


@pytest.mark.control_plane
def test_two_hundred_victims_and_one_other_fault_give_one_abstention_and_one_pull_request(
    bot_with, forge, stage, tmp_path
):
    node, names = stage.namespace, [f"caller-{number}" for number in range(200)]
    calling = {"pod": {"nodeName": node}, "env": [{"name": "STORE_URL", "value": "http://store:80"}]}
    others = [deployment("store", 0), service("store"), *(deployment(name, **calling) for name in names)]
    checkout_of(
        forge.push_url,
        tmp_path / "checkout",
        {"hoist.yaml": text_of(OPTIONS, reading("hoist")), "others.yaml": text_of(*others)},
    )
    log = "dial tcp store:80: connect: connection refused\n"
    with node_with_log(stage.cluster, node, tmp_path, log), scripted_model([]) as model:
        stage.add(*others)
        for pod in eventually(
            lambda: len(pods := list(stage.cluster.list("v1", "Pod", stage.namespace))) == 200 and pods, PATIENCE
        ):
            path = f"/api/v1/namespaces/{stage.namespace}/pods/{pod['metadata']['name']}/status"
            stage.cluster._json("PATCH", path, body={"status": crashing()}, content_type="application/merge-patch+json")
        break_by_key(stage, "hoist")
        with bot_with(forge, "--base-url", model.url, "--verify", "static") as bot:
            bot.post(alerts_for(stage, *names, "hoist"))
            bot.await_idle()
            page = bot.get("/")
            [link] = re.findall(r'href="(report[^"]*)"', page)
            assert "Attempts" in bot.get(f"/{html.unescape(link)}")
    assert sorted((each["incident"].rpartition("/")[2], each["outcome"]) for each in bot.logged("done")) == [
        ("hoist", "fixed"),
        ("store", "abstained"),
    ]
    assert (len(forge.pulls()), model.requests) == (1, [])
    assert "200 workloads fail because of it" in page


@pytest.mark.control_plane
def test_a_kill_at_any_stage_loses_no_alert_and_makes_no_duplicate(bot_with, forge, stage, tmp_path):
    checkout = checkout_of(forge.push_url, tmp_path / "checkout", {"all.yaml": text_of(OPTIONS, reading("hoist"))})
    break_by_key(stage, "hoist")
    stages = ["Trying: ", f"POST /{forge.project}.git/git-receive-pack", f"POST /api/v1/repos/{forge.project}/pulls"]
    killed = threading.Semaphore(0)

    def kill_at(event):
        if stages and stages[0] in event:
            stages.pop(0)
            bot.kill()
            killed.release()
            return True
        return False

    with tapped(forge, kill_at), bot_with(forge, group_wait=3) as bot:
        bot.post(alerts_for(stage, "hoist"))
        bot.kill()
        bot.on_line = kill_at
        for _ in range(len(stages)):
            bot.start()
            assert killed.acquire(timeout=PATIENCE), stages
        bot.start().await_idle()
        assert "/pulls/1" in bot.get("/")
    [pull] = forge.pulls()
    git(checkout, "fetch", "-q", "origin")
    assert git(checkout, "branch", "-r", "--list", "origin/lads/*") == f"origin/{pull.branch}"
    assert git(checkout, "rev-list", "--count", f"main..origin/{pull.branch}") == "1"


@pytest.mark.control_plane
def test_a_scan_finds_faults_and_pull_requests_are_kept_up(bot_with, github, stage, tmp_path):
    files = {"options.yaml": to_yaml(OPTIONS)} | {f"{name}.yaml": to_yaml(reading(name)) for name in ("hoist", "winch")}
    checkout = checkout_of(github.push_url, tmp_path / "checkout", files)
    break_by_key(stage, "hoist", "winch", "zeppelin")
    with bot_with(github, scan_interval=3600, upkeep_interval=1, ignore="*/Deployment/zeppelin") as bot:
        eventually(lambda: len(bot.logged("done")) == 3, PATIENCE)
        push(
            checkout,
            {
                "hoist.yaml": to_yaml(reading("hoist", image="busybox:1.37")),
                "winch.yaml": to_yaml(reading("winch", "time-zone")),
            },
        )
        eventually(lambda: len(bot.logged("done")) >= 5, PATIENCE)
    said = [(each["incident"].rpartition("/")[2], each["action"] or each["outcome"]) for each in bot.logged("done")]
    assert said[:3] == [("hoist", "opened"), ("winch", "opened"), ("zeppelin", "ignored")]
    assert sorted(said[3:]) == [("hoist", "updated"), ("winch", "withdrawn")]
    assert [each.state for each in github.pulls()] == ["open", "closed"]


@pytest.mark.control_plane
def test_the_cooldown_holds_back_a_repeat_and_no_other_fault(bot_with, github, stage, tmp_path):
    files = {"apps/options.yaml": to_yaml(OPTIONS), "apps/hoist.yaml": to_yaml(reading("hoist", "time-zone"))}
    files["apps/kustomization.yaml"] = "resources: [options.yaml, hoist.yaml]\n"
    checkout = checkout_of(github.push_url, tmp_path / "checkout", files)
    break_by_key(stage, "hoist")

    def runs_after(payload):
        bot.post(payload)
        bot.await_idle()
        return len(bot.logged("working"))

    with bot_with(github, upkeep_interval=1) as bot:
        assert [runs_after(alerts_for(stage, "hoist")) for _ in range(2)] == [1, 1]
        path = f"/api/v1/namespaces/{stage.namespace}/pods/{stage.pods('hoist')[0]['metadata']['name']}/status"
        stage.cluster._json("PATCH", path, body={"status": crashing()}, content_type="application/merge-patch+json")
        assert [runs_after(alerts_for(stage, "hoist")) for _ in range(2)] == [2, 2]

        push(checkout, {"apps/options.yaml": to_yaml(OPTIONS).replace("  time-zone", "\ttime-zone")})
        failure = "kustomize build failed: options.yaml: yaml: line 6: found character that cannot start any token"
        assert [runs_after(payloads.flux(failure, "BuildFailed")) for _ in range(2)] == [3, 3]
        [pull] = [each for each in github.pulls() if "options" in each.title]
        push(checkout, {"apps/options.yaml": to_yaml(OPTIONS)})
        eventually(lambda: github.pulls()[pull.number - 1].state == "closed")


@pytest.mark.control_plane
def test_the_budget_holds_the_model_back_and_not_code(bot_with, github, stage, tmp_path):
    odd = [deployment(name, args=["--mode=odd"]) for name in ("davit", "derrick")]
    files = {f"{each['metadata']['name']}/app.yaml": to_yaml(each) for each in odd}
    checkout_of(
        github.push_url,
        tmp_path / "checkout",
        files | {"hoist/app.yaml": text_of(OPTIONS, reading("hoist"), reading("winch"))},
    )
    break_by_key(stage, "hoist", "winch")
    replies = [ELSEWHERE] * 3
    with (
        node_with_log(stage.cluster, stage.namespace, tmp_path, "error: mode odd is unknown\n"),
        large_model(replies) as model,
    ):
        for each in odd:
            stage.run(each, crashing(), node=stage.namespace)
        # The first incident takes one call of 110 tokens.
        with bot_with(github, "--base-url", model.url, "--verify", "static", daily_tokens=100, max_open=1) as bot:
            bot.post(alerts_for(stage, "davit", "derrick", "hoist", "winch", "gone"))
            eventually(lambda: len(bot.logged("done")) == 5, PATIENCE)
            eventually(lambda: '"waiting":2' in bot.get("/readyz"))
            assert "lads_model_tokens_total 110.0" in bot.get("/metrics")
    outcomes = {each["incident"].rpartition("/")[2]: (each["outcome"], each["reason"]) for each in bot.logged("done")}
    assert [outcome for outcome, _ in outcomes.values()] == ["abstained", "waiting", "fixed", "waiting", "abstained"]
    assert "daily_tokens" in outcomes["derrick"][1]
    assert "max_open" in outcomes["winch"][1]
    assert len(model.requests) == 1


@pytest.mark.control_plane
def test_planted_secrets_reach_no_database_log_page_prompt_or_pull_request(bot_with, github, stage, tmp_path):
    mark = "Vq81kzPw"
    secrets = env(DB_PASSWORD=f"{mark}env", DB_URL=f"postgres://app:{mark}url@db:5432/app")
    odd = deployment("davit", args=["--mode=odd"], env=secrets)
    checkout = checkout_of(github.push_url, tmp_path / "checkout", {"davit.yaml": to_yaml(odd)})
    log = f"token={mark}log\nerror: mode odd is unknown for {mark}env at postgres://app:{mark}url@db, try even\n"
    replies = [answer(put("args[0]", "--mode=even", "Deployment/davit"))]
    alerts = alerts_for(stage, "davit")
    alerts["alerts"][0]["annotations"] = {"description": f"it fails with password={mark}alert"}
    with node_with_log(stage.cluster, stage.namespace, tmp_path, log), large_model(replies) as model:
        stage.run(odd, crashing(), node=stage.namespace)
        with bot_with(github, "--base-url", model.url, "--verify", "static") as bot:
            bot.post(alerts)
            eventually(lambda: bot.logged("done"), PATIENCE)
            page = bot.get("/")
    [pull] = github.pulls()
    [database] = (tmp_path / "state").glob("*.sqlite*")
    stored = database.read_bytes().decode(errors="replace")
    assert len(model.requests) == 1
    assert all("--mode=even" in text for text in (stored, page, pull.body))
    for text in (stored, page, pull.title, pull.body, "".join(bot.lines), str(model)):
        assert mark not in text
    git(checkout, "fetch", "-q", "origin")
    assert f"{mark}env" in git(checkout, "show", f"origin/{pull.branch}:davit.yaml")


def test_with_no_secret_it_listens_on_loopback_only(tmp_path):
    own = ServeSettings(live="rig", listen="192.0.2.1:8080", state_dir=tmp_path)
    pulls = PullSettings(forge="gitea", forge_url="http://127.0.0.1:9", project="ops/sources", forge_token="token")
    with pytest.raises(InputError, match="set LADS_WEBHOOK_SECRET"):
        serve(own, pulls, lambda _: Settings(), GitOrigin(str(tmp_path)))
