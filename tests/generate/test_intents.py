"""From an intent to settings, with no rendering and no model."""

import functools
from pathlib import Path
from types import SimpleNamespace

import pytest

from lads._generate.catalog import Catalog, rules_check, system_named
from lads._generate.checks import GenerateRequest, Predicate, Prices
from lads._generate.keys import keys_of
from lads._generate.needs import ImpossibleError
from lads._generate.small_model import SettingChooser
from lads._sources.helm_charts import Chart
from lads._sources.tree import Tree
from lads._values.objects import Resource

ROOT = Path(__file__).resolve().parents[2]


@functools.cache
def catalog(name):
    is_example = name == "bakery"
    folder = ROOT / ("examples/generate" if is_example else "knowledge/intents/charts") / name
    chart = Chart.at(Tree(folder), ".")
    return Catalog(name, keys_of(chart, chart.defaults), chart.defaults, system_named("" if is_example else name))


def settled(name, intent):
    """What code alone makes of the intent, or None if it does not account for all of it."""
    draft, deps = SimpleNamespace(catalog=catalog(name)), SimpleNamespace(use_candidates=True)
    chooser = SettingChooser(GenerateRequest(intent, draft, None, (), Prices(), deps), None)
    is_whole, plan = chooser.choose(), chooser._plan()
    values = {key.replace("resources.", ""): each.setting.value for key, each in plan.entries.items()}
    return values if is_whole and not any(each.doubt for each in chooser._of.values()) else None


def test_a_chart_is_learned_from_its_values_comments_and_templates():
    keys = catalog("bakery").keys
    assert keys["verbosity"].choices == ("quiet", "normal", "chatty")
    assert keys["service.orderPort"].about == "Where customers order"
    assert [keys[name].kind for name in ("persistence.size", "receipts", "env")] == ["bytes", "flag", "env"]
    assert "persistence.storageClassName" in keys
    assert "resources.memory" in keys


def test_a_chart_is_learned_from_its_schema_and_readme():
    chart = Chart(
        {
            "values.yaml": b"mode: a\nlimit: 3\n",
            "values.schema.json": b'{"properties": {"mode": {"enum": ["a", "b"]}}}',
            "README.md": b"| Key | What | Default |\n|--|--|--|\n| `limit` | Most open orders | `3` |\n",
            "templates/a.yaml": b"{{ .Values.hidden.port }}",
        }
    )
    keys = {key.name: key for key in keys_of(chart, chart.defaults)}
    assert (keys["mode"].choices, keys["limit"].about) == (("a", "b"), "Most open orders")
    assert keys["hidden.port"].kind == "number"


def test_a_key_that_the_table_leaves_blank_takes_the_sentence_that_names_it():
    readme = (
        b"It bakes. Turn on `oven.fan` for an even crust.\n| oven.fan | bool | `false` |  |\n| oven.lamp | bool |  |\n"
    )
    chart = Chart({"values.yaml": b"oven: {fan: false, lamp: false}\n", "README.md": readme})
    about = {key.name: key.about for key in keys_of(chart, chart.defaults)}
    assert about == {"oven.fan": "Turn on it for an even crust.", "oven.lamp": ""}


@pytest.mark.parametrize(
    ("chart", "intent", "wanted"),
    [
        ("bakery", "three pods", {"replicaCount": 3}),
        ("bakery", "raise the replicas from 2 to 6", {"replicaCount": 6}),
        ("bakery", "set oven.temperature=180", {"oven.temperature": 180}),
        ("bakery", "make the verbosity chatty", {"verbosity": "chatty"}),
        ("bakery", "1.5 GB of disk", {"persistence.size": "1536Mi", "persistence.enabled": True}),
        ("bakery", "request half a core and 500M", {"requests.cpu": "500m", "requests.memory": "500M"}),
        ("bakery", "256Mi request, 1Gi limit", {"requests.memory": "256Mi", "limits.memory": "1Gi"}),
        ("bakery", "0,5 CPU", {"requests.cpu": "500m", "limits.cpu": "500m"}),
        ("bakery", "use nginx:1.28", {"image.repository": "nginx", "image.tag": "1.28"}),
        ("bakery", "on nodes with the label floor=cellar", {"nodeSelector.floor": "cellar"}),
        ("bakery", "no receipts or persistence", {"receipts": False, "persistence.enabled": False}),
        ("bakery", "disable receipts and persistence", {"receipts": False, "persistence.enabled": False}),
        ("bakery", "increase the replicas by 2", {"replicaCount": 3}),
        ("redis", "Redis with 3 replicas", {"replica.replicaCount": 3}),
        (
            "ray",
            "use the image hub.example.com/ml/ray",
            {"image.repository": "hub.example.com/ml/ray", "image.tag": "2.52.0"},
        ),
        ("dask", "2 more workers", {"worker.replicas": 4}),
        ("ray", "a maximum of 3 workers", {"worker.maxReplicas": 3, "head.enableInTreeAutoscaling": True}),
        ("ray", "20 workers", {"worker.replicas": 20, "worker.maxReplicas": 20}),
    ],
)
def test_stated_values_reach_their_keys(chart, intent, wanted):
    assert settled(chart, intent) == wanted


@pytest.mark.parametrize(
    ("chart", "intent", "wanted"),
    [
        ("dask", "20 GB in total across 5 workers", {"worker.replicas": 5, "worker.limits.memory": "4Gi"}),
        ("dask", "10 cores in total, with 3 cores per worker", {"worker.replicas": 4, "worker.limits.cpu": "3"}),
        ("dask", "the scheduler gets 2 CPUs and 1Gi", {"scheduler.limits.cpu": "2", "scheduler.limits.memory": "1Gi"}),
        ("dask", "pause at 90%", {"worker.memory.pause": "0.9"}),
        ("redis", "a cache of 2 GB", {"maxmemory": "2gb", "master.limits.memory": "3Gi"}),
        ("redis", "768Mi of memory, LRU", {"maxmemory": "512mb", "maxmemory-policy": "allkeys-lru"}),
    ],
)
def test_arithmetic_is_done_in_code(chart, intent, wanted):
    assert wanted.items() <= settled(chart, intent).items()


@pytest.mark.parametrize(
    ("chart", "intent"),
    [
        ("bakery", "2 replicas and 4 replicas"),
        ("bakery", "no persistence, and a 5Gi volume"),
        ("bakery", "request 2 CPUs, with a limit of 1 CPU"),
        ("redis", "standalone, with 3 replicas"),
        ("redis", "maxmemory of 4 GB and a memory limit of 2Gi"),
        ("dask", "spill at 90% and pause at 80%"),
        ("dask", "4 workers with 2 CPUs each, and 32 CPUs in total"),
        ("ray", "at least 6 workers and at most 2 workers"),
    ],
)
def test_a_contradiction_is_named(chart, intent):
    with pytest.raises(ImpossibleError, match=r"cannot meet|are not"):
        settled(chart, intent)


def test_a_role_gets_one_rule_for_each_api_group():
    rules = list(settled("app", "let it read pods and jobs").values())
    assert [(rule["apiGroups"], rule["resources"]) for rule in rules] == [([""], ["pods"]), (["batch"], ["jobs"])]
    assert rules[0]["verbs"] == ["get", "list", "watch"]


@pytest.mark.parametrize(
    ("words", "cron"),
    [
        ("every 15 minutes", "*/15 * * * *"),
        ("hourly", "0 * * * *"),
        ("every Monday at 12:30 am", "30 0 * * 1"),
        ("at 5pm on weekdays", "0 17 * * 1-5"),
        ("every 90 minutes", None),
    ],
)
def test_schedules(words, cron):
    assert (settled("app", f"run busybox:1.36 {words}") or {}).get("schedule") == cron


@pytest.mark.parametrize(
    ("chart", "intent"),
    [
        ("bakery", "3 pods without a 5 GB volume"),
        ("bakery", "do not run 4 replicas"),
        ("bakery", "5 replicas instead of 3"),
        ("bakery", "never use a load balancer"),
        ("bakery", "no need for high availability"),
        ("bakery", "no receipts and persistence"),
        ("bakery", "3 pods spread across zones"),
        ("bakery", "allow uploads up to 50 MB"),
        ("bakery", "a 5 GB encrypted volume"),
        ("bakery", "a memory limit of twice the request"),
        ("bakery", "1,5 CPUs"),
        ("bakery", "> 3 pods"),
        ("app", "run nginx:1.27 at shop.example.com/cart"),
        ("bakery", "3 pods 在不同的节点"),
        ("bakery", "3 pods at night"),
        ("app", "run busybox:1.36 every day at 2am except Sundays"),
        ("app", "run busybox:1.36 every weekday at 6:30 pm Berlin time"),
        ("redis", "Redis with TLS only"),
    ],
)
def test_words_that_are_left_over_are_never_passed_over(chart, intent):
    assert settled(chart, intent) is None


@pytest.mark.parametrize(
    ("path", "test", "value", "holds"),
    [
        ("spec.containers[web].resources.limits.memory", "=", "1024Mi", True),
        ("spec.containers[0].resources.limits.memory", "<", "1Gi", False),
        ("*.limits.nvidia.com/gpu", ">=", "1", True),
        ("*.limits['nvidia.com/gpu']", "=", "1", True),
        ("*.args", "contains", "--fast", True),
        ("*.args", "lacks", "--fast", False),
        ("*.env[VERSION].value", "=", "1.3", False),
        ("*.env[OTHER].value", "!=", "x", False),
        ("*.env[OTHER]", "absent", "", True),
        ("*.securityContext", "exists", "", False),
        ("", "exists", "", True),
    ],
)
def test_predicates(path, test, value, holds):
    limits, env = {"memory": "1Gi", "nvidia.com/gpu": 1}, [{"name": "VERSION", "value": "1.30"}]
    pod = _pod("web", resources={"limits": limits}, args=["-v", "--fast"], env=env, securityContext={})
    assert Predicate("Pod/*", path, test, value).judge([pod])[0] is holds


def test_a_practice_may_expect_a_line_in_any_case():
    scaled = Resource.of({"kind": "HorizontalPodAutoscaler", "spec": {"minReplicas": 3}})
    assert Predicate("*", "", "line", "(?i)replicas: [2-9]").judge([scaled])[0]


def _pod(name, **container):
    return Resource.of(
        {"kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": name, **container}]}}
    )


@pytest.mark.parametrize(("limit", "status"), [("1Gi", "failed"), ("1025Mi", "passed")])
def test_the_redis_rule_reads_the_rendering(limit, status):
    config = Resource.of({"kind": "ConfigMap", "data": {"redis.conf": "# maxmemory 9gb\nmaxmemory 1gb\n"}})
    assert rules_check([config, _pod("redis", resources={"limits": {"memory": limit}})], "redis").status == status


def test_the_dask_rule_counts_the_defaults():
    worker = _pod("worker", env=[{"name": "DASK_DISTRIBUTED__WORKER__MEMORY__SPILL", "value": "0.85"}])
    assert "they are 0.85 and 0.8" in rules_check([worker], "dask").detail


def test_the_ray_rule_keeps_groups_apart():
    groups = [{"replicas": 9, "maxReplicas": 9}, {"replicas": 3, "maxReplicas": 2}]
    check = rules_check([Resource.of({"kind": "RayCluster", "spec": {"workerGroupSpecs": groups}})], "ray")
    assert [each.message.endswith("3 and 2 in workerGroupSpecs[1]") for each in check.violations] == [True]
