"""Each rule, from evidence to the edit that it offers, with no model and no cluster."""

import base64
import json

import pytest
from incidents import (
    added_lines,
    config_map,
    crashing,
    deployment,
    env,
    fix_by_code,
    pod,
    refused,
    service,
    unready,
    unschedulable,
    waiting,
)

import lads

REFUSED = "Readiness probe failed: dial tcp: connect: connection refused"
PROBE = {"readinessProbe": {"httpGet": {"path": "/ready", "port": 7000}}}
NODE = {
    "kind": "Node",
    "metadata": {"name": "a", "labels": {"pool": "batch"}},
    "status": {"allocatable": {"cpu": "4", "memory": "8Gi"}},
}


def mounted(at, data, **container):
    volume = {"volumes": [{"name": "files", "configMap": {"name": "files"}}]}
    return [
        deployment(pod=volume, volumeMounts=[{"name": "files", "mountPath": at}], **container),
        config_map("files", data),
    ]


def labelled(workload, **labels):
    for holder in (workload["spec"]["selector"]["matchLabels"], workload["spec"]["template"]["metadata"]["labels"]):
        holder.update(labels)
    return workload


def from_secret(key):
    return [{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": key}}}]


def rbac(rule, subject="hoist"):
    api = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "hoist"}}
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "hoist"},
        "subjects": [{"kind": "ServiceAccount", "name": subject}],
    }
    return [{**api, "kind": "Role", "rules": [rule]}, {**api, "kind": "RoleBinding", **binding}]


DENIED = {
    "description": 'User "system:serviceaccount:docks:hoist" cannot list resource "jobs" in API group "batch" '
    'in the namespace "docks"'
}

COMPLAINT = {"description": "requests get lost", "objects": [pod(ready=True)]}

EDITS = {
    "a field at the wrong level": (
        [deployment(nodeSelector={"pool": "batch"})],
        None,
        "unknown-field",
        "fixed",
        "nodeSelector:",
    ),
    "a map where a list belongs": ([deployment(env={"PACE": "slow"})], None, "wrong-type", "fixed", "- name: PACE"),
    "a unit of another system": (
        [deployment(resources={"limits": {"memory": "300MB"}})],
        None,
        "bad-quantity",
        "fixed",
        "memory: 300Mi",
    ),
    "an enum in the wrong case": (
        [deployment(imagePullPolicy="always")],
        None,
        "bad-enum",
        "fixed",
        "imagePullPolicy: Always",
    ),
    "a named port that nothing has": (
        [deployment(ports=[{"name": "web", "containerPort": 70}]), service(targetPort="www")],
        None,
        "unknown-port",
        "fixed",
        "targetPort: web",
    ),
    "a selector one letter off": (
        [deployment(), service(app="hoists")],
        None,
        "selects-nothing",
        "fixed",
        "app: hoist",
    ),
    "a probe on an undeclared port": (
        [deployment(ports=[{"containerPort": 7300}], **PROBE)],
        unready(REFUSED),
        "probe-port",
        "fixed",
        "port: 7300",
    ),
    "a server that listens elsewhere": (
        mounted("/etc/app", {"app.conf": "workers 2;\nlisten 7001;\n"}, ports=[{"containerPort": 7000}], **PROBE),
        unready(REFUSED),
        "listen-port",
        "suggested",
        "listen 7000;",
    ),
    "a server on loopback": (
        [deployment(env=env(BIND_ADDR="127.0.0.1"), **PROBE)],
        unready(REFUSED),
        "bound-to-loopback",
        "fixed",
        "value: 0.0.0.0",
    ),
    "a probe that times out": (
        [deployment(**PROBE)],
        unready("Readiness probe failed: context deadline exceeded"),
        "probe-timeout",
        "suggested",
        "timeoutSeconds: 5",
    ),
    "a heap above the limit": (
        [deployment(env=env(JAVA_OPTS="-Xmx256m"), resources={"limits": {"memory": "128Mi"}})],
        crashing("starting", reason="OOMKilled"),
        "out-of-memory",
        "suggested",
        "memory: 416Mi",
    ),
    "memory in thousandths of a byte": (
        [deployment(resources={"limits": {"memory": "128m"}})],
        crashing("", reason="OOMKilled"),
        "memory-unit",
        "fixed",
        "memory: 128Mi",
    ),
    "an unmeasured need for memory": (
        [deployment(resources={"limits": {"memory": "64Mi"}})],
        crashing("starting", reason="OOMKilled"),
        "out-of-memory",
        "suggested",
        "memory: 128Mi",
    ),
    "a node label in the wrong case": (
        [deployment(pod={"nodeSelector": {"pool": "Batch"}})],
        unschedulable("1 node(s) didn't match Pod's node affinity/selector", NODE),
        "no-matching-node",
        "fixed",
        "pool: batch",
    ),
    "a limit above the range": (
        [deployment(resources={"limits": {"cpu": "2"}})],
        refused("maximum cpu usage per Container is 800m, but limit is 2"),
        "outside-limit-range",
        "suggested",
        'cpu: "800m"',
    ),
    "a root image under runAsNonRoot": (
        [deployment(securityContext={"runAsNonRoot": True})],
        waiting("CreateContainerConfigError", "container has runAsNonRoot and image will run as root"),
        "runs-as-root",
        "suggested",
        "runAsUser: 65534",
    ),
    "a command in one string": (
        [deployment(command=["lift --slow"])],
        waiting("RunContainerError", 'exec: "lift --slow": executable file not found'),
        "no-such-program",
        "fixed",
        "- --slow",
    ),
    "a host in another namespace": (
        [
            deployment(env=env(URL="http://store:80/")),
            {**service("store", "other"), "metadata": {"name": "store", "namespace": "yard"}},
        ],
        crashing("lookup store: no such host"),
        "unknown-host",
        "fixed",
        "value: http://store.yard:80/",
    ),
    "a variable under another name": (
        [deployment(env=env(queueName="a"))],
        crashing("QUEUE_NAME is not set"),
        "unset-variable",
        "fixed",
        "- name: QUEUE_NAME",
    ),
    "a Service's variable": (
        [deployment()],
        crashing("invalid port tcp://10.96.0.7:80"),
        "service-link",
        "suggested",
        "enableServiceLinks: false",
    ),
    "a mount that hides the image's files": (
        mounted("/etc/app", {"app.conf": "x"}),
        crashing("open /etc/app/types.list: no such file"),
        "missing-file",
        "suggested",
        "subPath: app.conf",
    ),
    "a read-only root": (
        [deployment(securityContext={"readOnlyRootFilesystem": True})],
        crashing("mkdir /tmp/x: read-only file system"),
        "read-only-path",
        "suggested",
        "emptyDir: {}",
    ),
    "a missing verb": (
        rbac({"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["get"]}),
        DENIED,
        "forbidden",
        "suggested",
        "- list",
    ),
    "the wrong API group": (
        rbac({"apiGroups": [""], "resources": ["jobs"], "verbs": ["list"]}),
        DENIED,
        "forbidden",
        "fixed",
        '- "batch"',
    ),
    "a binding to nobody": (
        rbac({"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["list"]}, "hoists"),
        DENIED,
        "forbidden",
        "fixed",
        "name: hoist",
    ),
    "a binding to the default account, which nothing uses": (
        [
            *rbac({"apiGroups": ["extensions"], "resources": ["jobs"], "verbs": ["list"]}, "default"),
            deployment(pod={"serviceAccountName": "hoist"}),
        ],
        DENIED,
        "forbidden",
        "fixed",
        "name: hoist",
    ),
    "a misspelt key that is required": (
        [deployment(ports=[{"containerPortt": 70}])],
        None,
        "unknown-field",
        "fixed",
        "- containerPort: 70",
    ),
    "a misspelt top key": (
        "apiVerssion: v1\nkind: ConfigMap\nmetadata: {name: a}\n",
        None,
        "missing-field",
        "fixed",
        "apiVersion: v1",
    ),
    "a full /dev/shm": (
        [deployment()],
        crashing("could not resize shared memory segment: No space left on device"),
        "shared-memory",
        "fixed",
        "medium: Memory",
    ),
    "a probe that asks the node": (
        [deployment(readinessProbe={"httpGet": {"host": "localhost", "path": "/a", "port": 70}})],
        unready(REFUSED),
        "probe-host",
        "fixed",
        None,
    ),
    "a probe with a refused Host": (
        [deployment(env=env(TRUSTED_DOMAINS=".a.test,docks.test"), **PROBE)],
        unready("Readiness probe failed: statuscode: 400", "Invalid Host header"),
        "probe-host",
        "fixed",
        "value: docks.test",
    ),
    "a plain probe of a TLS port": (
        [deployment(**PROBE)],
        unready("Readiness probe failed: statuscode: 400", "error: client sent an HTTP request to an HTTPS server"),
        "probe-scheme",
        "fixed",
        "scheme: HTTPS",
    ),
    "a probe's command in one string": (
        [deployment(readinessProbe={"exec": {"command": ["lift ping"]}})],
        unready("Readiness probe errored"),
        "probe-command",
        "fixed",
        "- ping",
    ),
    "a script in several items": (
        [deployment(command=["sh", "-c"], args=["lift", "--slow"])],
        crashing("usage: lift PACE"),
        "split-script",
        "suggested",
        "- lift --slow",
    ),
    "a flag joined to its value": (
        [deployment(args=["--pace slow"])],
        crashing("unknown flag: --pace slow"),
        "joined-flag",
        "fixed",
        "- slow",
    ),
    "the node's resolver": (
        [deployment(env=env(URL="http://store/"), pod={"dnsPolicy": "Default"}), deployment("store"), service("store")],
        crashing("lookup store: no such host"),
        "dns-policy",
        "fixed",
        "dnsPolicy: ClusterFirst",
    ),
    "a token that is not mounted": (
        [deployment(pod={"serviceAccountName": "hoist", "automountServiceAccountToken": False})],
        crashing("open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file"),
        "no-token",
        "fixed",
        "automountServiceAccountToken: true",
    ),
    "a privileged port": (
        [deployment(env=env(PORT="80"), ports=[{"containerPort": 80}]), service()],
        crashing("listen tcp :80: bind: permission denied"),
        "privileged-port",
        "suggested",
        "targetPort: 8080",
    ),
    "a line end in a variable": (
        [deployment(env=env(PACE="slow\n"))],
        crashing('invalid pace "slow\\n"'),
        "stray-whitespace",
        "fixed",
        None,
    ),
    "a UDP port behind a TCP Service": (
        [deployment(ports=[{"containerPort": 80, "protocol": "UDP"}]), service()],
        COMPLAINT,
        "service-protocol",
        "fixed",
        "protocol: UDP",
    ),
    "a selector that is too wide": (
        [
            labelled(deployment(ports=[{"containerPort": 80}]), part="web"),
            labelled(deployment("meter"), app="hoist", part="meter"),
            service(),
        ],
        COMPLAINT,
        "selects-strangers",
        "suggested",
        "part: web",
    ),
    "pod labels copied from a twin": (
        [
            deployment(),
            service(),
            {**deployment("crane"), "spec": {**deployment()["spec"], "selector": {"matchLabels": {"app": "crane"}}}},
        ],
        None,
        "selector-mismatch",
        "fixed",
        "app: crane",
    ),
}

CLIMB = "\n".join(f"served={n} rss={40 + 9 * n}" for n in range(9))
ABSTENTIONS = {
    "a bug in the code": ([deployment()], crashing("IndexError: list index out of range"), "application-bug"),
    "a leak": (
        [deployment(resources={"limits": {"memory": "128Mi"}})],
        crashing(CLIMB, reason="OOMKilled"),
        "memory-leak",
    ),
    "no log": ([deployment()], crashing(""), "thin-evidence"),
    "only a complaint": ([deployment()], {"description": "it is down"}, "thin-evidence"),
    "unseen pods": ([deployment()], {"not_seen": ["pods"]}, "thin-evidence"),
    "a kernel setting": ([deployment()], crashing("error: fs.inotify.max_user_watches is too low"), "node-setting"),
    "an expired token": ([deployment()], crashing("fatal: token has expired"), "bad-credential"),
    "damaged data": (mounted("/data", {"a": "b"}), crashing("fatal: segment 7 is corrupted"), "stored-data"),
    "a host outside": (
        [deployment(env=env(URL="https://rates.example.com/"))],
        crashing("rates.example.com: connection refused"),
        "dependency-down",
    ),
    "a tag that nothing knows": ([deployment()], waiting("ImagePullBackOff", "not found"), "image-pull"),
    "a secret's missing key": (
        [deployment(env=from_secret("smtp-password"))],
        {"objects": [config_map("keys", {"db-password": "", "db-user": ""}, "Secret")]},
        "missing-key",
    ),
    "more than any node has": (
        [deployment(resources={"requests": {"memory": "9Gi"}})],
        unschedulable("1 Insufficient memory", NODE),
        "request-too-large",
    ),
    "a fix that is not yet applied": (
        [deployment(image="busybox:1.37")],
        {"objects": [deployment(image="busybox:1.73"), *waiting("ErrImagePull", "not found")["objects"]]},
        "drift",
    ),
}


@pytest.mark.parametrize(("manifests", "evidence", "fault", "outcome", "line"), EDITS.values(), ids=EDITS)
def test_the_edit_that_is_offered(tmp_path, manifests, evidence, fault, outcome, line):
    result = fix_by_code(tmp_path, manifests, evidence)
    assert ([finding.fault for finding in result.findings], result.outcome) == ([fault], outcome)
    assert result.diff
    assert line is None or line.replace('"', "") in [
        added.replace('"', "").replace("'", "") for added in added_lines(result)
    ]


@pytest.mark.parametrize(("manifests", "evidence", "fault"), ABSTENTIONS.values(), ids=ABSTENTIONS)
def test_no_edit_is_the_answer(tmp_path, manifests, evidence, fault):
    result = fix_by_code(tmp_path, manifests, evidence)
    [finding] = result.findings
    assert (result.outcome, finding.fault, result.diff) == ("abstained", fault, "")
    assert finding.reason
    assert finding.next_steps


@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        ("  name:hoist\n  labels: {}", "name: hoist"),
        ("\tname: hoist", "name: hoist"),
        ('  name: "hoist', 'name: "hoist"'),
    ],
)
def test_a_file_that_does_not_parse(tmp_path, broken, mended):
    result = fix_by_code(tmp_path, f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n{broken}\n")
    assert (result.outcome, added_lines(result)) == ("fixed", [mended])


@pytest.mark.parametrize("typed", ["yes", "0755", "1.10"])
def test_a_value_becomes_the_string_that_was_typed(tmp_path, typed):
    result = fix_by_code(tmp_path, f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  mode: {typed}\n")
    assert added_lines(result) == [f'mode: "{typed}"']


def test_an_old_ingress_is_reshaped(tmp_path):
    route = {"path": "/", "backend": {"serviceName": "hoist", "servicePort": 80}}
    old = {
        "apiVersion": "extensions/v1beta1",
        "kind": "Ingress",
        "metadata": {"name": "a"},
        "spec": {"rules": [{"http": {"paths": [route]}}]},
    }
    result = fix_by_code(tmp_path, [old])
    assert result.outcome == "fixed"
    assert {"apiVersion: networking.k8s.io/v1", "number: 80", "pathType: ImplementationSpecific"} <= set(
        added_lines(result)
    )


def test_warnings_from_the_past_are_no_fault(tmp_path):
    evidence = {**unready(REFUSED), "objects": [pod(ready=True)]}
    assert fix_by_code(tmp_path, [deployment(**PROBE)], evidence).outcome == "healthy"


def test_relabelled_pods_leave_a_service_that_is_not_theirs_alone(tmp_path):
    manifests = EDITS["pod labels copied from a twin"][0]
    assert added_lines(fix_by_code(tmp_path, manifests)) == ["app: crane"]


def test_a_selector_that_agrees_with_the_pods_keeps_its_pods(tmp_path):
    workload = deployment()
    workload["spec"]["selector"]["matchLabels"] = {"app": "crane"}
    spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "hoist"}}}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "a"}, "spec": spec}
    assert added_lines(fix_by_code(tmp_path, [workload, budget])) == ["app: hoist"]


def test_a_job_that_retried_a_call_and_went_on_is_healthy(tmp_path):
    job = {**deployment(pod={"restartPolicy": "Never"}), "apiVersion": "batch/v1", "kind": "Job"}
    job["spec"] = {"template": job["spec"]["template"]}
    for log, outcome in (("connection refused\ndone", "healthy"), ("begun\nconnection refused", "unresolved")):
        assert (
            fix_by_code(
                tmp_path, [job], {"objects": [job | {"status": {"succeeded": 1}}], "logs": {"hoist-x/main": log}}
            ).outcome
            == outcome
        )


def test_a_job_that_is_stopped_at_its_deadline_is_offered_more_time(tmp_path):
    job = {**deployment(pod={"restartPolicy": "Never"}), "apiVersion": "batch/v1", "kind": "Job"}
    job["spec"] = {"activeDeadlineSeconds": 30, "template": job["spec"]["template"]}
    status = {"conditions": [{"type": "Failed", "status": "True", "reason": "DeadlineExceeded", "message": "late"}]}
    result = fix_by_code(tmp_path, [job], {"objects": [job | {"status": status}]})
    assert (result.outcome, added_lines(result)) == ("suggested", ["activeDeadlineSeconds: 120"])


def test_an_update_that_its_own_old_pod_blocks(tmp_path):
    def revision(number, ready):
        owner, annotations = {"kind": "Deployment", "name": "hoist"}, {"deployment.kubernetes.io/revision": number}
        metadata = {"name": f"hoist-{number}", "ownerReferences": [owner], "annotations": annotations}
        return {"kind": "ReplicaSet", "metadata": metadata, "status": {"readyReplicas": ready}}

    live = [deployment() | {"status": {"readyReplicas": 1}}, revision("1", 1), revision("2", 0)]
    result = fix_by_code(tmp_path, [deployment()], unschedulable("1 node(s) didn't match pod anti-affinity", *live))
    assert (result.outcome, result.risk, added_lines(result)[-1]) == ("fixed", "medium", "maxUnavailable: 1")


@pytest.mark.parametrize(
    ("line", "outcome"), [("the yard answered 404\n", "unresolved"), ('10.0.0.9 "GET /admin" 404 0\n', "abstained")]
)
def test_a_ready_pod_whose_own_calls_keep_failing_is_not_called_healthy(line, outcome, tmp_path):
    assert (
        fix_by_code(tmp_path, [deployment()], COMPLAINT | {"logs": {"hoist-5f7-x/main": line * 4}}).outcome == outcome
    )


def test_a_secret_loses_its_line_end_and_stays_hidden(tmp_path):
    typed, meant = (base64.b64encode(text).decode() for text in (b"Zx81-hunter2\n", b"Zx81-hunter2"))
    manifests, told = [deployment(env=from_secret("key")), config_map("keys", {"key": typed}, "Secret")], []
    result = fix_by_code(tmp_path, manifests, crashing("password authentication failed"), progress=told.append)
    assert (result.outcome, added_lines(result)) == ("fixed", [f"key: {meant}"])
    assert meant not in json.dumps([told, {**result.to_dict(), "diff": ""}])


def test_a_name_that_lives_elsewhere_is_no_fault(tmp_path):
    assert fix_by_code(tmp_path, [deployment(env=from_secret("key"))]).outcome == "healthy"


def test_a_fault_that_nothing_explains_is_unresolved(tmp_path):
    assert fix_by_code(tmp_path, [deployment()], crashing("error: the moon is wrong")).outcome == "unresolved"


def test_a_caller_is_not_blamed_for_the_service_that_it_calls(tmp_path):
    manifests = [deployment(env=env(URL="http://store/")), deployment("store"), service("store", "stor")]
    evidence = crashing("http://store/: connection refused")
    evidence["objects"] += [service("store", "stor"), {"kind": "Endpoints", "metadata": {"name": "store"}}]
    result = fix_by_code(tmp_path, manifests, evidence)
    assert (result.outcome, [finding.target for finding in result.findings]) == ("fixed", ["Service/store"])


def test_one_fault_mended_and_one_not_is_only_a_suggestion(tmp_path):
    result = fix_by_code(
        tmp_path, [deployment(), deployment("crane", imagePullPolicy="never")], crashing("TypeError: oops"), write=True
    )
    assert [finding.outcome for finding in result.findings] == ["fixed", "abstained"]
    assert (result.outcome, result.written) == ("suggested", False)


def test_no_valid_public_manifest_gets_an_edit(shared, tmp_path):
    files = [file for file in sorted((shared / "data" / "manifests").rglob("*")) if file.suffix in (".yaml", ".yml")]
    outcomes = {}
    for file in files:
        (tmp_path / "app.yaml").write_bytes(file.read_bytes())
        (tmp_path / "incident.json").write_text(json.dumps({"manifests": ["app.yaml"]}))
        try:
            result = lads.fix(tmp_path / "incident.json", no_model=True, verify="static")
        except lads.InputError:
            continue
        outcomes[file.name] = result.outcome
        certain = [
            finding
            for finding in result.findings
            if finding.fault not in ("selects-nothing", "missing-object", "unknown-port")
        ]
        assert certain or not result.diff, file
    assert list(outcomes.values()).count("healthy") > 0.85 * len(outcomes)
