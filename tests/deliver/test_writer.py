"""The guards round each write, and `undo`, against a real API server."""

import contextlib
import copy
import json
import stat
import sys

import pytest
from staged_cluster import Stage, deployment, eventually, manifest, service

from lads._clients.cluster import ApiRefusal
from lads._deliver.apply.commands import script
from lads._deliver.apply.plan import DeclinedError, changes_between, undo_order
from lads._deliver.apply.records import last_record, new_record
from lads._deliver.apply.writer import ClusterWriter, holds, take_back
from lads._evidence.redaction.redactor import Redactor
from lads._values.errors import EditError, InputError
from lads._values.objects import Resource

pytestmark = pytest.mark.control_plane

ENV = [{"name": "HOST", "value": "old"}, {"name": "DB_PASSWORD", "value": "hunter2-before"}]


def main(body):
    return next(each for each in body["spec"]["template"]["spec"]["containers"] if each["name"] == "main")


def web(**container):
    return deployment("web", replicas=0, **{"env": ENV, "resources": {"limits": {"cpu": 0.5}}, **container})


NEW_IMAGE = web(image="busybox:1.37")


class Site(Stage):
    def __init__(self, cluster, folder):
        super().__init__(cluster)
        self.folder = folder

    def live(self, body=NEW_IMAGE):
        return self.cluster.get(body["apiVersion"], body["kind"], body["metadata"]["name"], self.namespace)

    def meddle(self, patch):
        self.cluster.patch("apps/v1", "Deployment", "web", self.namespace, patch, style="strategic")

    def changes(self, old, new, sick=()):
        before, after = ([Resource.of(body, self.namespace) for body in side] for side in (old, new))
        return changes_between(before, after, [item.ref for item in before if item.name in sick], Redactor())

    def write(self, old, new, seen=(), confirm=lambda _: True):
        with new_record(self.folder, self.cluster) as record:
            ClusterWriter(self.cluster, record, list(map(Resource.of, seen)), confirm).write(self.changes(old, new))

    def undo(self):
        with last_record(self.folder, self.cluster) as record:
            return [result for _, result in take_back(self.cluster, record)] if record else None

    @property
    def records(self):
        return sorted(self.folder.glob("applied/*"))


@pytest.fixture
def site(control_plane, tmp_path):
    site = Site(control_plane, tmp_path)
    yield site
    site.remove()


def two_ports(target):
    ports = [{"name": each.lower(), "port": 53, "protocol": each, "targetPort": target} for each in ("TCP", "UDP")]
    return manifest("v1", "Service", "dns", spec={"selector": {"app": "dns"}, "ports": ports})


def volume(**source):
    return deployment("web", replicas=0, pod={"volumes": [{"name": "data", **source}]})


EDITS = {
    "a value": (web(), NEW_IMAGE),
    "a variable put between two": (web(), web(env=[ENV[0], {"name": "URL", "value": "$(HOST)"}, ENV[1]])),
    "variables reordered": (web(), web(env=ENV[::-1])),
    "a variable removed": (web(), web(env=ENV[:1])),
    "a port's number": (web(ports=[{"containerPort": 80}]), web(ports=[{"containerPort": 81}])),
    "a list with no keys": (web(), web(command=["sleep", "60"])),
    "a volume's type": (volume(configMap={"name": "a", "defaultMode": 420}), volume(emptyDir={})),
    "a target port": (service("web"), service("web", target=81)),
    "two ports of one number": (two_ports(53), two_ports(5353)),
    "a key": (manifest("v1", "ConfigMap", "c", data={"a": "1"}), manifest("v1", "ConfigMap", "c", data={"b": "1"})),
}


@pytest.mark.parametrize(("old", "new"), EDITS.values(), ids=EDITS)
def test_a_write_gives_what_the_new_source_would_and_undo_what_was_there(site, old, new):
    def content(body):
        spec = {key: value for key, value in body.get("spec", {}).items() if not key.startswith("clusterIP")}
        return spec, body.get("data")

    wanted = site.cluster.create(new | {"metadata": new["metadata"] | {"namespace": site.namespace}}, dry_run=True)
    site.add(old)
    before = site.live(old)
    site.write([old], [new])
    assert content(site.live(old)) == content(wanted)
    (change,) = site.changes([old], [new])
    assert holds(site.cluster, change, change.patch)
    assert site.undo() == ["restored"]
    assert content(site.live(old)) == content(before)
    assert site.undo() is None


def test_what_others_put_into_the_object_stays_through_the_write_and_the_undo(site):
    running = copy.deepcopy(web())
    running["spec"]["template"]["spec"]["containers"].insert(0, {"name": "proxy", "image": "nginx:1.27"})
    site.add(running)
    site.write([web()], [NEW_IMAGE])
    assert [each["image"] for each in site.live()["spec"]["template"]["spec"]["containers"]] == [
        "nginx:1.27",
        "busybox:1.37",
    ]
    site.meddle({"spec": {"minReadySeconds": 7}})
    site.undo()
    assert (main(site.live())["image"], site.live()["spec"]["minReadySeconds"]) == ("busybox:1.36", 7)


def test_the_record_is_on_disk_and_private_before_the_first_write(site, monkeypatch):
    site.add(web())
    patch = site.cluster.patch

    def dies_at_the_write(*arguments, dry_run=False, **more):
        if not dry_run:
            raise KeyboardInterrupt
        return patch(*arguments, dry_run=True, **more)

    with monkeypatch.context() as context, pytest.raises(KeyboardInterrupt):
        context.setattr(site.cluster, "patch", dies_at_the_write)
        site.write([web()], [NEW_IMAGE])
    (record,) = site.records
    assert stat.S_IMODE(record.stat().st_mode) == 0o600
    assert "hunter2" not in record.read_text()
    assert site.undo() == ["unchanged"]


def test_an_object_that_changed_since_it_was_read_is_refused_even_while_the_question_is_open(site):
    site.add(web())
    seen = site.live()
    site.meddle({"spec": {"minReadySeconds": 7}})
    with pytest.raises(DeclinedError, match="has changed since lads read it"):
        site.write([web()], [NEW_IMAGE], [seen])
    with pytest.raises(DeclinedError, match="has changed since lads read it"):
        site.write([web()], [NEW_IMAGE], confirm=lambda _: not site.meddle({"spec": {"minReadySeconds": 8}}))
    assert (main(site.live())["image"], site.records) == ("busybox:1.36", [])


MANAGED = {
    "Helm manages .* release shop": {"annotations": {"meta.helm.sh/release-name": "shop"}},
    "Argo CD manages .* Application shop": {"annotations": {"argocd.argoproj.io/tracking-id": "shop:apps/x:a/b"}},
    "Flux manages .* Kustomization flux/apps": {
        "labels": {"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux"}
    },
    "Flux manages .* HelmRelease shop": {
        "labels": {"helm.toolkit.fluxcd.io/name": "shop", "app.kubernetes.io/managed-by": "Helm"}
    },
}


@pytest.mark.parametrize(("words", "marks"), MANAGED.items())
def test_a_managed_object_is_declined_and_its_source_named(site, words, marks):
    site.add(web() | {"metadata": {"name": "web", **marks}})
    with pytest.raises(DeclinedError, match=words):
        site.write([web()], [NEW_IMAGE])


@pytest.mark.parametrize(
    ("old", "new", "answer", "error", "words"),
    [
        (web(), NEW_IMAGE, False, DeclinedError, "not agreed to"),
        (web(image="busybox:1.35"), NEW_IMAGE, True, DeclinedError, "is not what the sources say"),
        (web(), web(imagePullPolicy="Sometimes"), True, EditError, "Unsupported value"),
        (deployment("other"), deployment("other", 2), True, DeclinedError, "there is no Deployment/other"),
    ],
)
def test_a_refused_change_leaves_no_trace(site, old, new, answer, error, words):
    site.add(web())
    with pytest.raises(error, match=words):
        site.write([old], [new], confirm=lambda _: answer)
    assert (site.live()["metadata"]["generation"], site.records) == (1, [])


def test_undo_leaves_a_field_that_somebody_has_set_since(site):
    site.add(web())
    site.write([web()], [NEW_IMAGE])
    site.meddle({"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "busybox:1.35"}]}}}})
    with pytest.raises(DeclinedError, match="have been changed since"):
        site.undo()
    assert (main(site.live())["image"], len(site.records)) == ("busybox:1.35", 1)


def test_undo_goes_back_one_run_at_a_time_and_deletes_only_what_lads_created(site):
    account = manifest("v1", "ServiceAccount", "robot")
    site.add(web())
    site.write([], [account])
    site.write([web()], [NEW_IMAGE])
    assert (site.undo(), bool(site.live(account))) == (["restored"], True)
    assert (site.undo(), site.live(account)) == (["deleted"], None)
    site.write([], [account])
    site.cluster.delete("v1", "ServiceAccount", "robot", site.namespace)
    site.add(account)
    assert (site.undo(), bool(site.live(account))) == (["gone"], True)


def test_undo_refuses_a_run_in_progress_and_a_newer_record_and_passes_over_another_cluster(site):
    site.add(web())
    with new_record(site.folder, site.cluster) as record:
        ClusterWriter(site.cluster, record, [], lambda _: True).write(site.changes([web()], [NEW_IMAGE]))
        with pytest.raises(InputError, match="still running"):
            site.undo()
    document = json.loads(record.file.read_text())
    record.file.write_text(json.dumps(document | {"server": "https://elsewhere"}))
    assert site.undo() is None
    record.file.write_text(json.dumps(document | {"format": 3}))
    with pytest.raises(InputError, match="newer lads"):
        site.undo()


def test_what_is_shown_is_redacted_and_whatever_reads_a_changed_setting_is_restarted(site):
    (change,) = site.changes([web()], [web(env=[ENV[0], {"name": "DB_PASSWORD", "value": "hunter2-after"}])])
    assert "env[DB_PASSWORD].value" in change.lines[0]
    assert "hunter2" not in change.lines[0]
    user = web(envFrom=[{"configMapRef": {"name": "c"}}])
    old, new = EDITS["a key"]
    changes = site.changes([user, old], [user, new])
    assert "restartedAt" in changes[1].lines[0]
    assert [changes[index].ref.kind for index in undo_order(changes)] == ["ConfigMap", "Deployment"]
    other_key = web(env=[{"name": "Z", "valueFrom": {"configMapKeyRef": {"name": "c", "key": "z"}}}])
    once = job("true", envFrom=[{"configMapRef": {"name": "c"}}])
    assert [each.verb for each in site.changes([other_key, once, old], [other_key, once, new])] == ["patch"]
    assert [each.verb for each in site.changes([once, old], [once, new], sick=["once"])] == ["patch", "replace"]


RBAC = "rbac.authorization.k8s.io"


def binding(role, kind="RoleBinding", name="readers"):
    subjects = [{"kind": "User", "apiGroup": RBAC, "name": "nobody"}]
    return manifest(
        f"{RBAC}/v1", kind, name, roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": role}, subjects=subjects
    )


def job(command, **more):
    pod = {
        "restartPolicy": "Never",
        "containers": [{"name": "main", "image": "busybox:1.36", "command": [command], **more}],
    }
    return manifest("batch/v1", "Job", "once", spec={"suspend": True, "template": {"spec": pod}})


def claim(storage_class="absent", size="1Gi"):
    spec = {
        "storageClassName": storage_class,
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": size}},
    }
    return manifest("v1", "PersistentVolumeClaim", "data", spec=spec)


def frozen(value):
    return manifest("v1", "ConfigMap", "c", data={"a": value}, immutable=True)


REPLACEMENTS = {
    "a binding's role": (binding("a"), binding("b"), ("roleRef", "name")),
    "a job's command": (job("false"), job("true"), ("spec", "template", "spec", "containers", 0, "command")),
    "an immutable ConfigMap": (frozen("1"), frozen("2"), ("data",)),
    "a pending claim's class": (claim(), claim("other"), ("spec", "storageClassName")),
    "a pending claim's size": (claim(), claim(size="2Gi"), ("spec", "resources")),
}


@pytest.mark.parametrize(("old", "new", "path"), REPLACEMENTS.values(), ids=REPLACEMENTS)
def test_an_immutable_field_is_changed_by_a_replacement_that_is_shown_and_undone(site, old, new, path):
    shown = []
    site.add(old)
    site.write([old], [new], confirm=lambda changes: not shown.extend(changes[0].lines))
    assert "delete it and create it again" in shown[0]
    assert Resource.of(site.live(old)).get(*path) == Resource.of(new).get(*path)
    assert site.undo() == ["restored"]
    assert Resource.of(site.live(old)).get(*path) == Resource.of(old).get(*path)


def test_a_replacement_that_the_server_would_refuse_deletes_nothing(site):
    site.add(job("false"))
    uid = site.live(job("false"))["metadata"]["uid"]
    with pytest.raises(EditError, match="Unsupported value"):
        site.write([job("false")], [job("true", imagePullPolicy="Sometimes")])
    assert (site.live(job("false"))["metadata"]["uid"], site.records) == (uid, [])


def test_a_kill_between_deleting_and_creating_loses_nothing(site, monkeypatch):
    site.add(binding("a"))
    with monkeypatch.context() as context, pytest.raises(SystemExit):
        context.setattr("lads._deliver.apply.writer._create_again", lambda *_: sys.exit())
        site.write([binding("a")], [binding("b")])
    assert (site.live(binding("a")), site.undo()) == (None, ["restored"])
    assert site.live(binding("a"))["roleRef"]["name"] == "a"


def test_a_deleted_object_comes_back_as_it_ran_and_earlier_runs_can_still_be_undone(site):
    site.add(web())
    site.write([web()], [NEW_IMAGE])
    site.meddle({"spec": {"minReadySeconds": 7}})
    site.write([NEW_IMAGE], [])
    assert (site.live(), site.undo(), site.undo()) == (None, ["restored"], ["restored"])
    assert (main(site.live())["image"], site.live()["spec"]["minReadySeconds"]) == ("busybox:1.36", 7)


def test_objects_of_the_whole_cluster_and_of_another_namespace(site):
    old, new = (binding(role, "ClusterRoleBinding", site.namespace) for role in "ab")
    afar = manifest("v1", "ServiceAccount", site.namespace)
    afar["metadata"]["namespace"] = "default"
    site.write([], [old])
    site.write([old], [new, afar])
    assert site.live(old)["roleRef"]["name"] == "b"
    assert site.cluster.get("v1", "ServiceAccount", site.namespace, "default")
    assert (site.undo(), site.undo(), site.live(old)) == (["restored", "deleted"], ["deleted"], None)


def test_what_may_hold_data_is_deleted_neither_by_a_write_nor_by_undo(site, monkeypatch):
    site.add(claim())
    site.write([claim()], [claim("other")])
    get = site.cluster.get
    monkeypatch.setattr(site.cluster, "get", lambda *names: get(*names) | {"status": {"phase": "Bound"}})
    space = manifest("v1", "Namespace", site.namespace)
    for old, new in (([claim("other")], [claim("third")]), ([claim("other")], []), ([space], [])):
        with pytest.raises(DeclinedError, match="may hold data"):
            site.write(old, new)
    assert (site.undo(), site.live(claim())["spec"]["storageClassName"]) == (["kept"], "other")
    assert script(site.changes([space], []), None).startswith("# ")


def test_a_custom_resource_of_the_whole_cluster_is_changed_but_not_deleted_with_its_claims(site):
    group, schema = f"{site.namespace}.example.test", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {"group": group, "scope": "Cluster", "names": {"kind": "Silo", "plural": "silos"}, "versions": [version]}
    definition = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"silos.{group}", spec=spec)
    old, new = (manifest(f"{group}/v1", "Silo", "s", spec={"size": size}) for size in (1, 2))
    site.cluster.create(definition)

    def is_served():
        with contextlib.suppress(ApiRefusal):
            return site.cluster.create(old, dry_run=True)

    eventually(is_served)
    site.write([], [old])
    site.write([old], [new])
    assert (site.live(old)["spec"], site.undo(), site.live(old)["spec"]) == ({"size": 2}, ["restored"], {"size": 1})
    site.write([old], [])
    assert (site.live(old), site.undo()) == (None, ["restored"])

    owned = claim()
    uid = site.live(old)["metadata"]["uid"]
    owned["metadata"]["ownerReferences"] = [{"apiVersion": f"{group}/v1", "kind": "Silo", "name": "s", "uid": uid}]
    site.add(owned)
    with pytest.raises(DeclinedError, match="PersistentVolumeClaim/data would go with it"):
        site.write([old], [])
    assert "kubectl" not in script(site.changes([old], []), None)
    site.cluster.delete(definition["apiVersion"], definition["kind"], f"silos.{group}")


def test_a_record_of_the_first_format_is_undone(site):
    account = manifest("v1", "ServiceAccount", "robot")
    site.add(
        frozen("2") | {"immutable": False},
        account | {"metadata": {"name": "robot", "annotations": {"lads.dev/applied": "m"}}},
    )

    def entry(kind, name, patch, reverse, uid):
        ref = {"kind": kind, "name": name, "namespace": site.namespace}
        change = {"ref": ref, "api_version": "v1", "style": "merge", "patch": patch, "reverse": reverse, "lines": []}
        return {"change": change, "uid": uid}

    entries = [
        entry("ServiceAccount", "robot", account, None, "m"),
        entry("ConfigMap", "c", {"data": {"a": "2"}}, {"data": {"a": "1"}}, site.live(frozen(""))["metadata"]["uid"]),
    ]
    (site.folder / "applied").mkdir()
    document = {"format": 1, "context": site.cluster.context, "server": site.cluster.server, "entries": entries}
    (site.folder / "applied/1.json").write_text(json.dumps(document))
    assert (site.undo(), site.live(frozen(""))["data"]) == (["restored", "deleted"], {"a": "1"})
