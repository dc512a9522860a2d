import pytest
from sample_objects import service, thing, workload

from lads._kube.graph import Graph
from lads._kube.neighbours import addresses
from lads._values.incidents import Evidence
from lads._values.objects import Ref
from lads._verify.surroundings import Surroundings
from lads._verify.trial.confinement import confined, redirected
from lads._verify.trial.selection import select
from lads._verify.trial.stand_ins import Infrastructure


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("http://db.shop.svc.cluster.local:80/", "http://db.scratch.svc.cluster.local:80/"),
        ("namespaces:\n  names:\n    - shop\nname: shop", "namespaces:\n  names:\n    - scratch\nname: shop"),
        ("--watch-namespace=shop --namespace shop-2", "--watch-namespace=scratch --namespace shop-2"),
        ("kubectl get pods -n shop; echo -n shop", "kubectl get pods -n scratch; echo -n shop"),
        ("db-0.db.shop:5432", "db-0.db.scratch:5432"),
        ("db.shop.example.com db.shopping.svc my.shop", "db.shop.example.com db.shopping.svc my.shop"),
    ],
)
def test_only_names_inside_the_cluster_are_redirected(text, expected):
    assert redirected([text], {"shop": "scratch"}, Graph([service("db")])) == [expected]


def test_a_namespace_is_redirected_as_the_argument_after_its_flag():
    arguments = ["--namespace", "shop", "--title", "shop"]
    assert redirected(arguments, {"shop": "scratch"}, Graph([])) == ["--namespace", "scratch", "--title", "shop"]


def test_hosts_are_found_in_urls_flags_and_settings():
    settings = thing("ConfigMap", "app", data={"app.ini": "mail_host = mail.invalid\nbind_address = 0.0.0.0"})
    env = [{"name": "URL", "value": "pg://user:pw@db.invalid:5432/x"}, {"name": "OWN", "value": "http://$(POD_IP)/"}]
    web = workload("web", "redis-cli -h cache ping", env=env, envFrom=[{"configMapRef": {"name": "app"}}])
    assert addresses(web, Graph([web, settings])) == ["db.invalid", "cache", "mail.invalid"]


def test_what_the_node_would_do_on_a_pods_behalf_is_taken_out():
    pod = {"priorityClassName": "urgent", "volumes": [{"name": "v", "nfs": {"server": "files.invalid", "path": "/"}}]}
    web = workload("web", pod=pod, readinessProbe={"httpGet": {"host": "db.invalid", "port": 80}})
    twin, changes = confined(web)
    assert not any(word in str(twin.body) for word in ("urgent", "invalid"))
    assert len(changes) == 2
    assert "urgent" in str(web.body)


def test_a_focused_config_map_brings_its_readers_and_their_services_into_judgement():
    reader = workload("web", envFrom=[{"configMapRef": {"name": "app"}}])
    objects = [thing("ConfigMap", "app"), reader, service("web"), workload("other"), service("other")]
    selection = select(Surroundings(objects, Evidence()), [Ref("ConfigMap", "app", "shop")], ())
    assert sorted(map(str, selection.judged)) == ["ConfigMap/app", "Deployment/web", "Service/web"]


def test_no_stand_in_makes_a_guessed_secret_name_work():
    def stand_ins(name, said):
        web = workload("web", envFrom=[{"secretRef": {"name": name}}])
        return select(Surroundings([web], Evidence(output=(said,))), (), ()).stand_ins

    assert stand_ins("login", "") == {Ref("Secret", "login", "shop")}
    assert not stand_ins("login", 'secret "login" not found')
    assert not stand_ins("logon", 'secret "login" not found')


@pytest.mark.control_plane
def test_a_claim_gets_only_a_volume_that_is_new_and_goes_with_it(control_plane):
    classes = [
        thing("StorageClass", name, "storage.k8s.io/v1", provisioner="example.com/disk", reclaimPolicy=policy)
        for name, policy in (("fleeting", "Delete"), ("lasting", "Retain"))
    ]
    for item in classes:
        control_plane.create(item.body)
    try:
        theirs = Evidence((thing("StorageClass", "other", "storage.k8s.io/v1"),))
        infrastructure = Infrastructure(control_plane, Surroundings([], theirs))
        claims = [{"spec": {"storageClassName": name}} for name in ("fleeting", "lasting", "unknown")]
        assert [infrastructure.can_provide(claim) for claim in claims] == [True, False, False]
        assert infrastructure.keep_pending(claims[0], Ref("PersistentVolumeClaim", "data", "shop"))
        assert not infrastructure.can_provide(claims[0])
    finally:
        for item in classes:
            control_plane.delete(item.api_version, item.kind, item.name)
