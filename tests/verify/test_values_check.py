import pytest
import valid_objects as sample
from hypothesis import given, settings
from hypothesis import strategies as st
from valid_objects import DEPLOYMENT, MAIN, POD, SERVICE, changed

from lads._clients.cluster import ApiRefusal
from lads._kube.schemas import Schemas
from lads._values.objects import ABSENT
from lads._verify.static.values import values_check

pytest_plugins = ["clusters"]

SCHEMAS = Schemas()
LABELS = ("spec", "template", "metadata", "labels")
PORT = ("spec", "ports", 0)
ROUTE = ("spec", "rules", 0, "http", "paths", 0)
SIDE = {"name": "side", "image": "example.com/side:1"}
PROBED = SIDE | {"readinessProbe": {"tcpSocket": {"port": 80}}}
SCHEDULE = ("spec", "schedule")

# The object, the path to set, its value, the code, and the path of the violation if that is another.
REJECTED = [
    (DEPLOYMENT, (*MAIN, "imagePullPolicy"), "Sometimes", "bad-enum"),
    (DEPLOYMENT, (*POD, "restartPolicy"), "Never", "bad-enum"),
    (DEPLOYMENT, (*MAIN, "resources", "limits", "memory"), "64MB", "bad-quantity"),
    (DEPLOYMENT, (*MAIN, "resources", "limits", "memory"), "-1Gi", "bad-quantity"),
    (DEPLOYMENT, (*MAIN, "resources", "limits", "mem"), "1Gi", "unknown-field"),
    (DEPLOYMENT, (*MAIN, "resources", "requests", "cpu"), "701m", "request-above-limit"),
    (DEPLOYMENT, LABELS, {"app": "other"}, "selector-mismatch"),
    (DEPLOYMENT, LABELS, ABSENT, "selector-mismatch"),
    (
        DEPLOYMENT,
        ("spec", "selector", "matchExpressions"),
        [{"key": "tier", "operator": "Exists"}],
        "selector-mismatch",
        LABELS,
    ),
    (DEPLOYMENT, ("spec", "selector", "matchLabels"), {}, "missing-field"),
    (DEPLOYMENT, (*MAIN, "volumeMounts", 0, "name"), "setings", "unknown-volume"),
    (DEPLOYMENT, (*MAIN, "volumeMounts", 0, "subPath"), "/file", "bad-path"),
    (DEPLOYMENT, ("metadata", "name"), "My_App", "bad-name"),
    (DEPLOYMENT, ("metadata", "name"), ABSENT, "missing-field"),
    (DEPLOYMENT, ("metadata", "labels", "team"), "a b", "bad-name"),
    (DEPLOYMENT, ("metadata", "labels", "a/b/c"), "x", "bad-key"),
    (DEPLOYMENT, (*MAIN, "name"), "main.app", "bad-name"),
    (DEPLOYMENT, (*MAIN, "image"), ABSENT, "missing-field"),
    (DEPLOYMENT, (*MAIN, "ports", 0, "name"), "prometheus-metrics", "bad-name"),
    (DEPLOYMENT, (*MAIN, "ports", 0, "containerPort"), 80800, "bad-port"),
    (DEPLOYMENT, (*MAIN, "livenessProbe", "httpGet", "port"), "8080", "wrong-type"),
    (DEPLOYMENT, (*MAIN, "livenessProbe", "tcpSocket"), {"port": 80}, "conflicting-fields"),
    (DEPLOYMENT, (*MAIN, "livenessProbe"), {"periodSeconds": 5}, "missing-choice"),
    (DEPLOYMENT, (*MAIN, "livenessProbe", "successThreshold"), 2, "out-of-range"),
    (DEPLOYMENT, (*MAIN, "env", 0, "valueFrom"), {"fieldRef": {"fieldPath": "spec.nodeName"}}, "conflicting-fields"),
    (
        DEPLOYMENT,
        (*MAIN, "securityContext"),
        {"privileged": True, "allowPrivilegeEscalation": False},
        "conflicting-fields",
        (*MAIN, "securityContext", "privileged"),
    ),
    (
        DEPLOYMENT,
        (*POD, "initContainers"),
        [SIDE | {"name": "main"}],
        "duplicate-name",
        (*POD, "initContainers", 0, "name"),
    ),
    (
        DEPLOYMENT,
        (*POD, "initContainers"),
        [PROBED],
        "conflicting-fields",
        (*POD, "initContainers", 0, "readinessProbe"),
    ),
    (DEPLOYMENT, (*POD, "volumes", 0, "configMap", "defaultMode"), 644, "out-of-range"),
    (DEPLOYMENT, (*POD, "volumes", 0, "emptyDir"), {}, "conflicting-fields"),
    (
        DEPLOYMENT,
        (*POD, "tolerations"),
        [{"operator": "Exists", "key": "a", "value": "b"}],
        "conflicting-fields",
        (*POD, "tolerations", 0, "value"),
    ),
    (DEPLOYMENT, ("spec", "replicas"), -1, "out-of-range"),
    (
        DEPLOYMENT,
        ("spec", "strategy"),
        {"type": "Recreate", "rollingUpdate": {}},
        "conflicting-fields",
        ("spec", "strategy", "rollingUpdate"),
    ),
    (
        DEPLOYMENT,
        ("spec", "strategy", "rollingUpdate"),
        {"maxSurge": 0, "maxUnavailable": "0%"},
        "conflicting-fields",
        ("spec", "strategy", "rollingUpdate", "maxUnavailable"),
    ),
    (sample.JOB, (*POD, "restartPolicy"), "Always", "bad-enum"),
    (sample.JOB, (*POD, "restartPolicy"), ABSENT, "bad-enum"),
    (sample.CRON_JOB, ("metadata", "name"), "a" * 53, "bad-name"),
    *[
        (sample.CRON_JOB, SCHEDULE, text, "bad-schedule")
        for text in ("0 0 * * * *", "60 * * * *", "0 0 * * 7", "*/0 * * * *", "@reboot", "0 5-1 * * *", "0 0 L * *")
    ],
    (SERVICE, (*PORT, "name"), ABSENT, "missing-field"),
    (SERVICE, ("spec", "ports"), [], "missing-field"),
    (SERVICE, ("spec", "ports", 1, "name"), "a", "duplicate-name"),
    (SERVICE, ("spec", "ports", 1, "port"), 80, "bad-port"),
    (SERVICE, (*PORT, "protocol"), "tcp", "bad-enum"),
    (SERVICE, (*PORT, "nodePort"), 30080, "conflicting-fields"),
    (sample.INGRESS, (*ROUTE, "path"), "api", "bad-path"),
    (sample.INGRESS, (*ROUTE, "backend", "service", "port"), {}, "missing-choice"),
    (sample.INGRESS, ("spec", "rules", 0, "host"), "https://example.com", "bad-name"),
    (sample.SECRET, ("data", "key"), "plain-words!", "bad-base64"),
    (sample.SECRET, ("data", "key"), "c2FtcGw", "bad-base64"),
    (sample.SECRET, ("type",), "kubernetes.io/dockerconfigjson", "missing-field", ("data", ".dockerconfigjson")),
    (sample.CONFIG_MAP, ("data", "conf/app.ini"), "", "bad-key"),
    (sample.CLAIM, ("spec", "accessModes", 0), "RWO", "bad-enum"),
    (sample.CLAIM, ("spec", "resources", "requests", "storage"), ABSENT, "missing-field"),
    (sample.BUDGET, ("spec", "maxUnavailable"), 1, "conflicting-fields"),
    (sample.BUDGET, ("spec", "minAvailable"), "1", "wrong-type"),
    (sample.AUTOSCALER, ("spec", "maxReplicas"), 1, "out-of-range"),
    (sample.ROLE, ("rules", 0, "apiGroups"), ABSENT, "missing-field"),
    (sample.BINDING, ("roleRef", "kind"), "Role", "bad-enum"),
    (sample.BINDING, ("subjects", 0, "namespace"), ABSENT, "missing-field"),
]

ACCEPTED = [
    *sample.ALL,
    changed(DEPLOYMENT, (*MAIN, "resources", "requests", "cpu"), "700m"),
    changed(DEPLOYMENT, (*MAIN, "resources", "limits", "memory"), "1e9"),
    changed(DEPLOYMENT, (*MAIN, "imagePullPolicy"), ""),
    changed(DEPLOYMENT, (*MAIN, "env"), [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]),
    changed(DEPLOYMENT, (*POD, "initContainers"), [PROBED | {"restartPolicy": "Always"}]),
    changed(DEPLOYMENT, ("metadata",), {"generateName": "sample-", "annotations": {"Example.com/Note": "a b"}}),
    changed(sample.STATEFUL_SET, (*MAIN, "volumeMounts", 0, "name"), "disk"),
    changed(SERVICE, ("spec",), {"clusterIP": "None"}),
    changed(SERVICE, ("spec", "ports", 1), {"name": "b", "port": 80, "protocol": "UDP"}),
    changed(sample.SECRET, ("data", "key"), "c2Ft\ncGxl\n"),
    changed(sample.ROLE, ("metadata", "name"), "system:Sample"),
    *[
        changed(sample.CRON_JOB, SCHEDULE, text)
        for text in ("@daily", "@every 1h30m", "0 9-17/2 ? JAN,jul Mon-Fri", " 5  4 * * 0")
    ],
]


@pytest.mark.parametrize("case", REJECTED, ids=lambda case: f"{case[0].kind}-{case[1][-1]}-{case[3]}")
def test_a_mistake_gives_one_violation(case):
    resource, path, value, code, *elsewhere = case
    check = values_check([changed(resource, path, value)], SCHEMAS)
    assert check.status == "failed"
    assert [(each.code, each.path) for each in check.violations] == [(code, elsewhere[0] if elsewhere else path)]


def test_valid_objects_pass():
    check = values_check(ACCEPTED, SCHEMAS)
    assert (check.status, check.violations) == ("passed", ())


@pytest.mark.control_plane
def test_a_real_api_server_agrees_with_every_case(control_plane):
    def accepts(resource):
        body = resource.body
        if resource.ref.namespace:
            body = changed(resource, ("metadata", "namespace"), "default").body
        try:
            control_plane.create(body, dry_run=True)
        except ApiRefusal as refusal:
            assert refusal.status in (400, 422), refusal
            return False
        return True

    assert [resource for resource in ACCEPTED if not accepts(resource)] == []
    assert [case[1:] for case in REJECTED if accepts(changed(*case[:3]))] == []


def test_allowed_lists_what_would_pass():
    mount = changed(sample.STATEFUL_SET, (*MAIN, "volumeMounts", 0, "name"), "dsik")
    policy = changed(sample.JOB, (*POD, "restartPolicy"), "never")
    colour = changed(sample.WIDGET, ("spec", "colour"), "green")
    violations = values_check([mount, policy, colour], SCHEMAS.with_crds([sample.CRD])).violations
    assert [each.allowed for each in violations] == [("settings", "disk"), ("OnFailure", "Never"), ("red", "blue")]


def test_a_secret_is_never_quoted():
    check = values_check([changed(sample.SECRET, ("data", "key"), "plain-words!")], SCHEMAS)
    assert check.violations and "plain-words" not in repr(check)


def test_kinds_with_no_schema_are_not_run():
    assert values_check([sample.WIDGET], SCHEMAS).status == "not-run"


_PLACES = [(resource, path) for resource in ACCEPTED for path, _, _ in SCHEMAS.walk(resource) if path]
_KEYS = st.sampled_from(["name", "port", "key", "operator", "values", "matchLabels", "spec", "cpu"])
_JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(_PLACES), _JUNK)
def test_any_value_anywhere_gets_a_verdict(place, junk):
    check = values_check([changed(*place, junk)], SCHEMAS)
    assert (check.status == "failed") == bool(check.violations)
