"""What lads collects round an incident, on a real API server."""

import pytest
from staged_cluster import Stage, crashing, deployment, eventually, manifest, recorded, running, service

from lads._api.intake import live_incident
from lads._values.errors import InputError
from lads._values.objects import Ref

pytest_plugins = ["clusters"]
pytestmark = pytest.mark.control_plane

RBAC = "rbac.authorization.k8s.io"
GROUP = "neighbours.example.com"


def definition(kind, scope="Namespaced"):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    spec = {"group": GROUP, "scope": scope, "names": {"kind": kind, "plural": f"{kind.lower()}s"}, "versions": versions}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{kind.lower()}s.{GROUP}", spec=spec)


def binding(kind, name, role_kind, account, namespace):
    subjects = [{"kind": "ServiceAccount", "name": account, "namespace": namespace}]
    role = {"apiGroup": RBAC, "kind": role_kind, "name": name}
    return manifest(f"{RBAC}/v1", kind, name, subjects=subjects, roleRef=role)


@pytest.fixture(scope="module")
def places(control_plane):
    shop, data, other = (Stage(control_plane) for _ in range(3))
    wide = [
        definition("Ledger"),
        definition("RefreshToken"),
        definition("Registrar", "Cluster"),
        manifest(f"{RBAC}/v1", "ClusterRole", "astray"),
        binding("ClusterRoleBinding", "astray", "ClusterRole", "teller", "mistyped"),
    ]
    for body in wide:
        control_plane.create(body)
    eventually(lambda: sum(each.group == GROUP for each in recorded(control_plane)[0].kinds()) == 3)
    for name in ("named", "unnamed"):
        control_plane.create(manifest(f"{GROUP}/v1", "Registrar", name))
    failing = {"conditions": [{"type": "Ready", "status": "False", "message": "no"}]}
    shop.add(
        manifest("v1", "ServiceAccount", "teller"),
        manifest("v1", "Secret", "vault", stringData={"a": "b"}),
        manifest("v1", "ConfigMap", "addresses", data={"DB": f"books.{data.namespace}:80", "CACHE": "far-cache:80"}),
        manifest(f"{GROUP}/v1", "Ledger", "main", spec={"registrar": "named"}, status=failing),
        manifest(f"{GROUP}/v1", "RefreshToken", "login"),
    )
    till = deployment("till", pod={"serviceAccountName": "teller"}, envFrom=[{"configMapRef": {"name": "addresses"}}])
    shop.run(till, running(), exposed=True)
    shop.run(deployment("window"), running())
    data.run(deployment("books"), crashing(), exposed=True)
    data.run(deployment("unrelated"), crashing())
    data.add(manifest("networking.k8s.io/v1", "NetworkPolicy", "closed", spec={"podSelector": {}}))
    other.add(service("far-cache"), deployment("window", 0), manifest(f"{RBAC}/v1", "Role", "lent"))
    other.add(binding("RoleBinding", "lent", "Role", "teller", shop.namespace))
    yield shop.namespace, data.namespace, other.namespace
    for stage in (shop, data, other):
        stage.remove()
    for body in wide:
        control_plane.delete(body["apiVersion"], body["kind"], body["metadata"]["name"])


@pytest.mark.parametrize("asked", ["deploy/till", "Nobody can pay since nine"])
def test_what_an_engineer_would_look_at_is_collected(asked, places, control_plane):
    (shop, data, other), (reader, requests) = places, recorded(control_plane)
    found = {item.ref for item in live_incident(reader, asked, shop, None).evidence.objects}
    assert found >= {
        Ref("ConfigMap", "addresses", shop),
        Ref("Ledger", "main", shop),
        Ref("Registrar", "named"),
        Ref("ClusterRoleBinding", "astray"),
        Ref("ClusterRole", "astray"),
        Ref("Service", "books", data),
        Ref("Deployment", "books", data),
        Ref("NetworkPolicy", "closed", data),
        Ref("Service", "far-cache", other),
        Ref("Role", "lent", other),
    }
    assert not found & {Ref("Registrar", "unnamed"), Ref("Deployment", "unrelated", data)}
    logged = {each.split("/pods/")[1].split("-")[0] for each in requests if "/log?" in each}
    assert logged == {"till", "window", "books"}
    assert [each for each in requests if not each.startswith("GET ") or "secret" in each or "token" in each] == []


def test_a_target_may_be_of_any_kind(places, control_plane):
    reader, _ = recorded(control_plane)
    assert live_incident(reader, f"ledgers.{GROUP}/main", places[0], None).target == Ref("Ledger", "main", places[0])
    with pytest.raises(InputError, match="has no kind called legder"):
        live_incident(reader, "legder/main", places[0], None)


def test_words_find_their_namespace_or_ask_for_it(places, control_plane):
    (shop, data, other), (reader, _) = places, recorded(control_plane)
    assert live_incident(reader, "The till is down.", "", None).namespace == shop
    assert live_incident(reader, f"window hangs in {other}", "", None).namespace == other
    both = live_incident(reader, f"The {shop} namespace cannot reach the namespace '{data}'", "", None)
    assert both.namespace == shop and Ref("Deployment", "unrelated", data) in {
        item.ref for item in both.evidence.objects
    }
    with pytest.raises(InputError, match=f"Add -n.*{shop}"):
        live_incident(reader, "window hangs", "", None)
