"""`lads generate`, with Helm rendering for real."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from incidents import deployment
from model_server import scripted_model
from typer.testing import CliRunner

from lads._api.generate import GenerateArguments, generate
from lads._api.settings import load_settings
from lads._bench.intents import holds, intent_tasks
from lads._cli.main import app
from lads._clients.cluster import Cluster
from lads._generate.catalog import system_named
from lads._generate.checks import cluster_ceilings, with_load
from lads._kube.pods import containers
from lads._values.errors import InputError
from lads._values.objects import Resource

ROOT = Path(__file__).resolve().parents[2]
BAKERY = ROOT / "examples" / "generate" / "bakery"


def run(intent, model=None, settings=None, live=None, **order):
    given = {"verify": "static", "no_model": not model, "base_url": model and model.url, "profile": "small"} | (
        settings or {}
    )
    return generate(GenerateArguments(intent, **order), load_settings(**given), live=live)


def written(intent, *replies, settings=None, **order):
    """With a large model that gives these replies. Returns the result, and the last message of each request."""
    with scripted_model(replies) as model:
        result = run(intent, model, {"profile": "large"} | (settings or {}), **order)
    return result, [request["messages"][-1]["content"] for request in model.requests]


def wish(quote, *checks, kind="wish"):
    fields = ("object", "path", "test", "value")
    return {"quote": quote, "kind": kind, "checks": [dict(zip(fields, each, strict=False)) for each in checks]}


def answer(*requirements, **configuration):
    return {"reasoning": "", "action": "write", "requirements": list(requirements), **configuration}


APPROVAL = {"reasoning": "", "problems": []}
THREE = wish("drei Pods", ("Deployment/*", "spec.replicas", "=", "3"))


def objects(result):
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in yaml.safe_load_all(result.content)}


def statuses(result):
    return [each.status for each in result.requirements]


def test_only_what_differs_is_written_each_with_its_reason(tmp_path):
    out = tmp_path / "values.yaml"
    intent = "Run 3 pods behind a ClusterIP service, with a 5 GB volume."
    words = ["generate", intent, "--chart", str(BAKERY), "--out", str(out), "--no-model", "--verify", "static"]
    done = CliRunner().invoke(app, [*words, "-o", "json"])
    result = json.loads(done.stdout)
    assert (done.exit_code, result["outcome"], result["proof"]) == (0, "generated", "static")
    assert [each["status"] for each in result["requirements"]] == ["met"] * 2
    assert yaml.safe_load(out.read_text()) == {"replicaCount": 3, "persistence": {"enabled": True, "size": "5Gi"}}
    assert "  # a 5 GB volume\n  size: 5Gi\n" in out.read_text()


def test_an_existing_file_keeps_its_bytes(tmp_path):
    file = tmp_path / "live.yaml"
    file.write_bytes(b"\xef\xbb\xbf# ours\r\nreplicaCount:   2  # agreed\r\nservice: {orderPort: 81}\r\n")
    assert run("double the replicas", chart=BAKERY, values=file).written
    wanted = (
        b"\xef\xbb\xbf# ours\r\n# double the replicas\r\nreplicaCount:   4  # agreed\r\nservice: {orderPort: 81}\r\n"
    )
    assert file.read_bytes() == wanted


def test_an_intent_as_it_is_pasted_from_a_ticket():
    result = run("\u2022 2\u00a0replicas\r\n\u2022 MOTTO=\u201cfresh daily\u201d\u200b\r\n", chart=BAKERY)
    assert yaml.safe_load(result.content) == {"replicaCount": 2, "env": [{"name": "MOTTO", "value": "fresh daily"}]}


def test_a_small_model_picks_among_real_keys():
    with scripted_model([{"pick": "service.orderPort"}]) as model:
        result = run("use service port 8080", model, chart=BAKERY)
    keys = model.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["pick"]["enum"]
    assert keys == ["service.orderPort", "service.ovenPort", "none"]
    assert yaml.safe_load(result.content) == {"service": {"orderPort": 8080}}
    assert result.requirements[0].decided_by == "model-choice"


def small(intent, tmp_path, sort="requirement"):
    """With a chart that takes flags and names, and a model that picks nothing and writes all that it may."""

    def reply(request):
        form = request["response_format"]["json_schema"]["schema"]["properties"]
        if "set" in form:
            return {"set": sorted(form["set"]["items"]["enum"])[:2]}
        return {"pick": "none" if "none" in form["pick"]["enum"] else sort}

    chart = shutil.copytree(BAKERY, tmp_path / "bakery")
    with (chart / "values.yaml").open("a") as values:
        values.write("# -- Command line flags\nextraArgs: {}\nschedulerName: ''\nkiln: {schedulerName: ''}\n")
    fields = ("extraArgs", "schedulerName", "kiln.schedulerName")
    data = "".join(f"\n  {each}: {{{{ toJson .Values.{each} | quote }}}}" for each in fields)
    (chart / "templates" / "more.yaml").write_text(
        f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: m}}\ndata:{data}"
    )
    with scripted_model([reply] * 9) as model:
        return run(intent, model, chart=chart)


@pytest.mark.parametrize(
    ("intent", "values"),
    [
        ("pass --fresh-crumbs", {"extraArgs": {"fresh-crumbs": "true"}}),
        ("use the scheduler kneader", {"schedulerName": "kneader"}),
    ],
)
def test_a_small_model_copies_a_value_under_a_retrieved_key(intent, values, tmp_path):
    result = small(intent, tmp_path)
    assert (result.outcome, yaml.safe_load(result.content)) == ("generated", values)


@pytest.mark.parametrize(
    ("intent", "sort", "outcome"),
    [
        ("3 pods. Easter was hectic", "background", "generated"),
        ("3 pods. Easter was hectic", "requirement", "suggested"),
        ("Easter was hectic, so run 3 pods", "requirement", "generated"),
        ("Bake croissants, and Easter was hectic, so run 3 pods", "requirement", "suggested"),
        ("3 pods. Everybody likes rye-7", "background", "suggested"),
        ("3 pods. Uploads reach 50 MB", "background", "suggested"),
        ("use the scheduler kneader except on holidays", "requirement", "suggested"),
    ],
)
def test_what_a_small_model_may_pass_over(intent, sort, outcome, tmp_path):
    assert small(intent, tmp_path, sort).outcome == outcome


def test_without_a_model_a_doubt_is_not_guessed():
    result = run("use service port 8080", chart=BAKERY)
    assert (result.outcome, result.exit_code, result.content) == ("unresolved", 1, "")
    assert "service.orderPort, service.ovenPort" in result.reason
    assert "Without a model" in result.reason


@pytest.mark.parametrize(
    ("intent", "outcome", "reason"),
    [
        ("set oven.temperature=180", "unresolved", "oven.temperature does not show in the rendering"),
        ("no persistence, and a 5Gi volume", "abstained", "cannot meet “no persistence” and “a 5Gi volume”"),
        ("good morning", "unresolved", "“good morning”: no setting was found"),
    ],
)
def test_a_refusal_writes_nothing(intent, outcome, reason, tmp_path):
    result = run(intent, chart=BAKERY, out=tmp_path / "values.yaml", accept=True)
    assert result.outcome == outcome
    assert reason in result.reason
    assert not list(tmp_path.iterdir())


def test_a_clause_that_is_passed_over_is_named_and_nothing_is_written_unless_accepted(tmp_path):
    out = tmp_path / "values.yaml"
    words = ["generate", "2 replicas and nightly backups", "--chart", str(BAKERY), "--no-model", "--verify", "static"]
    piped = CliRunner().invoke(app, words)
    assert (piped.exit_code, piped.stdout) == (5, "")
    assert "cannot vouch for “nightly backups”" in piped.stderr
    assert (CliRunner().invoke(app, [*words, "--out", str(out)]).exit_code, out.exists()) == (5, False)
    assert CliRunner().invoke(app, [*words, "--out", str(out), "--accept"]).exit_code == 5
    assert yaml.safe_load(out.read_text()) == {"replicaCount": 2}


def test_out_adds_to_values_that_are_there(tmp_path):
    out = tmp_path / "values.yaml"
    out.write_text("# by hand\nreceipts: true\n")
    assert run("3 pods", chart=BAKERY, out=out).written
    assert out.read_text() == "# by hand\nreceipts: true\n# 3 pods\nreplicaCount: 3\n"


@pytest.mark.parametrize("order", [{}, {"system": "redis"}, {"chart": BAKERY, "values": BAKERY / "values.yaml"}])
def test_out_never_replaces_what_is_there(order, tmp_path):
    out = tmp_path / "ours.yaml"
    out.write_text(yaml.safe_dump(deployment()))
    with pytest.raises(InputError, match="would be lost"):
        run("3 replicas", out=out, **order)
    assert yaml.safe_load(out.read_text()) == deployment()


def test_a_large_model_writes_values_and_what_does_nothing_is_dropped():
    values = "replicaCount: 3\noven: {temperature: 9}"
    result, asked = written("drei Pods", answer(THREE, values=values), APPROVAL, chart=BAKERY)
    assert (result.outcome, result.content) == ("generated", "# drei Pods\nreplicaCount: 3\n")
    assert result.requirements[0].predicates == ("Deployment/* spec.replicas = 3",)
    assert '"quote": "set replicaCount to 2"' in asked[0]
    assert "+  replicas: 3" in asked[1]


def test_what_fails_goes_back_to_the_model():
    replies = (
        answer(wish("drei", ("Deployment/*", "spec.replicas", "=", "3")), values="replicaCount: 3"),
        answer(THREE, values="replicaCount: 2"),
        answer(values="replicaCount: 3\nservice: {type: Nodeport}"),
        answer(values="replicaCount: 3"),
        APPROVAL,
    )
    result, asked = written("drei Pods", *replies, chart=BAKERY, settings={"max_attempts": 4})
    assert "no requirement quotes these words of the request: pods" in asked[1]
    assert "wanted Deployment/* spec.replicas = 3, but Deployment/bakery spec.replicas: 2" in asked[2]
    assert "Nodeport" in asked[3]
    assert [each.accepted for each in result.attempts] == [False, False, False, True]
    assert result.outcome == "generated"


@pytest.mark.parametrize(
    "second",
    [
        wish("schnell", kind="cannot"),
        wish("schnell"),
        wish("schnell", ("Load/measured", "per_second", ">=", "100")),
    ],
)
def test_what_no_predicate_shows_is_only_suggested(second):
    result, _ = written("drei Pods, schnell", answer(THREE, second, values="replicaCount: 3"), chart=BAKERY)
    assert (result.outcome, statuses(result)) == ("suggested", ["met", "not checkable"])


def test_a_review_lowers_the_outcome():
    first = answer(THREE, wish("mit TLS", kind="background"), values="replicaCount: 3")
    review = {"reasoning": "", "problems": [{"quote": "mit TLS", "why": "there is no TLS"}]}
    result, _ = written("drei Pods mit TLS", first, review, chart=BAKERY, settings={"max_attempts": 1})
    assert (result.outcome, "there is no TLS" in result.reason) == ("suggested", True)
    assert "there is no TLS" in result.attempts[0].feedback


def test_a_large_model_may_refuse():
    result, _ = written("1 and 2 pods", {"reasoning": "", "action": "refuse", "reason": "not both"}, chart=BAKERY)
    assert (result.outcome, result.reason) == ("abstained", "not both")


def test_manifests_are_laid_over_a_system():
    container = {"name": "redis", "env": [{"name": "TZ", "value": "UTC"}]}
    patch = {"kind": "StatefulSet", "metadata": {"name": "redis-master"}, "spec": {"template": {"spec": {}}}}
    patch["spec"]["template"]["spec"]["containers"] = [container]
    extra = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "notes"}, "data": {"a": "b"}}
    wanted = wish("UTC, notes", ("StatefulSet/*", "*.env[TZ].value", "=", "UTC"), ("ConfigMap/notes", "", "exists"))
    result, _ = written("UTC, notes", answer(wanted, manifests=yaml.dump_all([patch, extra])), APPROVAL, system="redis")
    [merged] = objects(result)["StatefulSet/redis-master"]["spec"]["template"]["spec"]["containers"]
    assert (result.outcome, merged["image"], merged["env"]) == ("generated", "redis:7.4", container["env"])
    assert objects(result)["ConfigMap/notes"] == extra


def test_new_manifests_are_only_the_models_own():
    result, _ = written("drei Pods", answer(THREE, manifests=yaml.dump(deployment(replicas=3))), APPROVAL)
    assert list(objects(result).values()) == [deployment(replicas=3)]


@pytest.mark.parametrize("by", ["code", "edit", "patch"])
def test_a_repo_is_changed_in_place(by, tmp_path):
    file = tmp_path / "hoist.yaml"
    file.write_text(before := f"# the hoist\n{yaml.safe_dump(deployment(replicas=2))}")
    edit = {"edits": [{"file": "hoist.yaml", "search": "replicas: 2", "replace": "replicas: 3"}]}
    patch = {"manifests": "{kind: Deployment, metadata: {name: hoist}, spec: {replicas: 3}}"}
    reply = answer(THREE, **(edit if by == "edit" else patch))
    result = run("3 pods", repo=tmp_path) if by == "code" else written("drei Pods", reply, APPROVAL, repo=tmp_path)[0]
    assert (result.outcome, result.files) == ("generated", ("hoist.yaml",))
    assert file.read_text() == before.replace("replicas: 2", "replicas: 3")


@pytest.mark.parametrize(("is_asked", "outcome"), [(True, "generated"), (False, "unresolved")])
def test_a_forbidden_change_must_be_asked_for(is_asked, outcome, tmp_path):
    file = tmp_path / "hoist.yaml"
    file.write_text(yaml.safe_dump(probed := deployment(livenessProbe={"tcpSocket": {"port": 80}})))
    probed["spec"]["replicas"] = 3
    probed["spec"]["template"]["spec"]["containers"][0]["livenessProbe"] = None
    asked = [wish("ohne Probe", ("Deployment/*", "*.livenessProbe", "absent"))] * is_asked
    reply, intent = answer(THREE, *asked, manifests=yaml.dump(probed)), "drei Pods" + " ohne Probe" * is_asked
    result, _ = written(intent, reply, APPROVAL, values=file, settings={"max_attempts": 1})
    assert (result.outcome, "forbidden" in result.reason) == (outcome, not is_asked)


def test_a_secret_of_the_users_values_cannot_be_moved(tmp_path):
    file = tmp_path / "values.yaml"
    file.write_text("adminPassword: tr0ub4dor-x9\n")
    reply = answer(THREE, values="replicaCount: 3\nverbosity: <secret-1>")
    result, asked = written("drei Pods", reply, chart=BAKERY, values=file, settings={"max_attempts": 1})
    assert "adminPassword: <secret-1>" in asked[0]
    assert "tr0ub4dor" not in asked[0]
    assert (result.outcome, "must stay where it is" in result.reason) == ("unresolved", True)


def test_a_password_reaches_the_file_and_nothing_else(tmp_path):
    out, intent = tmp_path / "values.yaml", "set the admin password to tr0ub4dor-x9 and use service port 81"
    with scripted_model([{"pick": "service.orderPort"}]) as model:
        result = run(intent, model, chart=BAKERY, out=out)
    assert out.read_text().count("tr0ub4dor-x9") == 1
    assert "tr0ub4dor" not in json.dumps([model.requests, result.to_dict() | {"diff": ""}])


def test_redis_that_outlives_a_node():
    result = run("a cache for 2 GB of sessions that survives a node failure", system="redis")
    made = objects(result)
    assert set(statuses(result)) == {"met"}
    assert "maxmemory 2gb" in made["ConfigMap/redis-config"]["data"]["redis.conf"]
    assert made["StatefulSet/redis-sentinel"]["spec"]["replicas"] == 3


def test_a_ray_cluster_is_checked_against_its_crd(tmp_path):
    spec = {"type": "object", "properties": {"rayVersion": {"type": "string"}}}
    version = {"name": "v1", "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}}
    names = {"group": "ray.io", "names": {"kind": "RayCluster"}, "versions": [version]}
    (tmp_path / "crd.json").write_text(json.dumps({"kind": "CustomResourceDefinition", "spec": names}))
    unchecked, checked = (run("3 workers", system="ray", crds=crds) for crds in ((), [tmp_path]))
    assert {check.name: check.status for check in unchecked.checks}["schema"] == "not-run"
    assert checked.outcome == "unresolved"
    assert "spec.headGroupSpec is not a known field" in checked.reason


def test_ordinary_manifests():
    made = objects(run("a Deployment named shop running nginx:1.27, autoscaled from 2 to 6 pods, at least 1 available"))
    assert list(made) == [
        f"{kind}/shop" for kind in ("PodDisruptionBudget", "Service", "Deployment", "HorizontalPodAutoscaler")
    ]
    assert made["HorizontalPodAutoscaler/shop"]["spec"]["maxReplicas"] == 6


def test_a_workload_with_no_image_is_not_generated():
    assert run("a Deployment named shop with 2 replicas").outcome == "unresolved"


def test_manifests_that_exist_are_changed_and_added_to(tmp_path):
    file = tmp_path / "hoist.yaml"
    file.write_text(f"# the hoist\n{yaml.safe_dump(deployment())}")
    result = run("3 replicas, a memory limit of 1Gi, and keep at least 2 available", values=file)
    hoist, budget = yaml.safe_load_all(file.read_text())
    assert statuses(result) == ["met"] * 3
    assert file.read_text().startswith("# the hoist\n")
    assert hoist == deployment(replicas=3, resources={"limits": {"memory": "1Gi"}})
    assert budget["spec"] == {"minAvailable": 2, "selector": {"matchLabels": {"app": "hoist"}}}


def test_a_goal_shrinks_to_its_budget_and_a_stated_size_does_not():
    result = run("high scalability", system="dask", budget="cpu=7")
    assert (result.footprint.cpu, objects(result)["Deployment/dask-worker"]["spec"]["replicas"]) == (7, 3)
    refused = run("4 pods with 2 CPUs each", chart=BAKERY, budget="$100")
    assert refused.outcome == "abstained"
    assert "cost: 233.6 of 100 a month" in refused.reason


def test_what_is_left_of_a_quota_and_the_largest_node_are_ceilings():
    quota = {"kind": "ResourceQuota", "spec": {"hard": {"limits.cpu": "4"}}, "status": {"used": {"limits.cpu": "1"}}}
    nodes = [{"kind": "Node", "status": {"allocatable": {"cpu": cpu}}} for cpu in ("2", "6")]
    found = [each for each in cluster_ceilings([*map(Resource.of, (quota, *nodes))]) if each.resource == "cpu"]
    assert [(each.most, each.side, each.per_pod) for each in found] == [
        (3, "limits", False),
        (8, "requests", False),
        (6, "requests", True),
    ]


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ({"intent": " \n"}, "say what you want"),
        ({"chart": Path("nowhere")}, "nowhere is not a Helm chart"),
        ({"values": Path("nowhere.yaml")}, "no such file"),
        ({"values": BAKERY / "values.yaml"}, "name their chart with --chart"),
        ({"out": Path("no/folder/a.yaml")}, "there is no folder"),
        ({"budget": "lots"}, "--budget: 'lots' is not understood"),
        ({"chart": BAKERY, "crds": [BAKERY / "values.yaml"]}, "there is no CustomResourceDefinition"),
    ],
)
def test_bad_input_names_its_cause(order, message):
    with pytest.raises(InputError, match=message):
        run(**{"intent": "2 replicas"} | order)


def test_a_chart_that_does_not_render_is_bad_input(tmp_path):
    chart = shutil.copytree(BAKERY, tmp_path / "chart")
    (chart / "templates" / "broken.yaml").write_text("{{ .Values.no.such }}")
    with pytest.raises(InputError, match="does not render as it is"):
        run("2 replicas", chart=chart)


def test_a_chart_that_lads_has_no_help_for(tmp_path):
    chart = shutil.copytree(BAKERY, tmp_path / "bakery")
    with (chart / "values.yaml").open("a") as values:
        values.write("hpa:\n  enabled: false\n  maxReplicas: 10\n  cpu:\n")
    (chart / "templates" / "hpa.yaml").write_text(
        """{{ if .Values.hpa.enabled }}
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: bakery}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: bakery}
  maxReplicas: {{ .Values.hpa.maxReplicas }}
  targetCPUUtilizationPercentage: {{ .Values.hpa.cpu }}
{{ end }}"""
    )
    result = run("autoscale up to 7 pods at 75% CPU", chart=chart)
    assert yaml.safe_load(result.content) == {"hpa": {"enabled": True, "maxReplicas": 7, "cpu": 75}}


def test_the_suite_is_whole_and_its_predicates_can_fail():
    groups = [task.group for task in intent_tasks(ROOT / "benchmarks" / "intents")]
    others = {"unseen": 9, "requests": 24}
    assert {name: groups.count(name) for name in groups} == {f"level-{n}": 6 for n in range(1, 7)} | others
    hoist = [Resource.of(deployment(replicas=2))]
    assert holds(["Deployment/*", "spec.replicas", ">=", 2], hoist)
    assert not holds(["Deployment/*", "spec.replicas", "=", 3], hoist)
    assert not holds(["Service/*", "spec.type", "!~", "NodePort"], hoist)


@pytest.mark.rig
@pytest.mark.long
def test_a_load_is_measured_and_a_missed_target_is_fed_back(rig):
    settings = {"verify": "run", "trial": "rig", "kubeconfig": rig, "allow_egress": True}
    live = Cluster.connect("rig", rig, writable=False)
    with scripted_model([{"pick": "none"}]) as model:
        result = run("900,000,000 requests per second, at low cost", model, settings, live, system="redis")
    assert result.outcome == "unresolved"
    assert result.measurement.per_second > 0
    assert "per_second >= 900000000" in model.requests[0]["messages"][-1]["content"]
    assert statuses(result).count("not met") == 1


@pytest.mark.parametrize(("keeps_probe", "outcome"), [(True, "generated"), (False, "abstained")])
def test_a_switch_that_the_model_picks_may_add_a_container_and_not_drop_a_probe(keeps_probe, outcome, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("apiVersion: v2\nname: mill\nversion: 1.0.0\n")
    (tmp_path / "values.yaml").write_text("sifter:\n  # Sift the flour\n  enabled: false\n")
    probed = deployment(livenessProbe={"tcpSocket": {"port": 80}})
    sifting = json.loads(json.dumps(probed if keeps_probe else deployment()))
    sifting["spec"]["template"]["spec"]["containers"].insert(0, {"name": "sifter", "image": "busybox:1.37"})
    sifting["spec"]["template"]["spec"]["containers"][1]["args"] = ["--sifted"]
    template = ["{{ if .Values.sifter.enabled }}", yaml.dump(sifting), "{{ else }}", yaml.dump(probed), "{{ end }}"]
    (tmp_path / "templates" / "mill.yaml").write_text("\n".join(template))
    with scripted_model([{"pick": "sifter.enabled=true"}, {"pick": "requirement"}]) as model:
        result = run("something that sifts flour finely", model, chart=tmp_path)
    assert (result.outcome, "removes a probe" in result.reason) == (outcome, not keeps_probe)


def test_a_ray_cluster_is_tried_as_plain_pods_with_whole_cores():
    [cluster] = objects(run("workers with 500m CPU, and no tasks on the head", system="ray")).values()
    tried = {item.name: item for item in with_load([Resource.of(cluster)], system_named("ray")) if containers(item)}
    commands = {name: containers(item)[0].get("command") for name, item in tried.items()}
    assert list(commands) == ["ray-head", "ray-workers", "lads-load"]
    assert (commands["ray-head"][-1], commands["ray-workers"][-1]) == ("--num-cpus=0", "--num-cpus=1")
