"""What takes the place of real Secrets, disks and controllers in a trial."""

import base64
import hashlib
import ssl

import pytest
from sample_objects import READY, SERVE, service, thing, workload

from lads._clients.cluster import Cluster
from lads._values.incidents import Evidence, Log, Probe
from lads._values.objects import Ref
from lads._values.runtime import Deadline, silent
from lads._verify.surroundings import Surroundings
from lads._verify.trial import Trial
from lads._verify.trial.selection import select
from lads._verify.trial.stand_ins import WORD, Secrets


def from_secret(variable, name, key):
    return {"name": variable, "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}


def values(objects, name):
    surroundings = Surroundings(objects, Evidence())
    selection = select(surroundings, (), ())
    data = Secrets(selection, surroundings.graph, {"shop": "scratch"}).data(
        selection.members[Ref("Secret", name, "shop")]
    )
    return {key: base64.b64decode(value).decode() for key, value in data.items()}


def server(name, port, *env):
    return [
        workload(name, env=list(env)),
        thing("Service", name, spec={"selector": {"app": name}, "ports": [{"port": port}]}),
    ]


def test_a_client_gets_the_login_that_its_server_is_set_up_with():
    own = [{"name": "POSTGRES_USER", "value": "clerk"}, {"name": "POSTGRES_DB", "value": "ledger"}]
    servers = [*server("store", 5432, *own, from_secret("POSTGRES_PASSWORD", "admin", "pw")), *server("memo", 6379)]
    keys = ("DATABASE_URL", "REDIS_URL", "DB_USER", "WEBHOOK_URL", "password", "a", "init.sql")
    secret = thing("Secret", "app", stringData=dict.fromkeys(keys, "hunter2"))
    objects = [*servers, secret, workload("web", env=[from_secret("PGDATABASE", "app", "a")])]
    assert values(objects, "admin") == {"pw": WORD}
    assert values(objects, "app") == {
        "DATABASE_URL": f"postgresql://clerk:{WORD}@store.scratch.svc:5432/ledger?sslmode=disable",
        "REDIS_URL": "redis://memo.scratch.svc:6379",
        "DB_USER": "clerk",
        "WEBHOOK_URL": "http://placeholder.invalid/",
        "password": WORD,
        "a": "ledger",
        "init.sql": "",
    }


def test_a_poolers_list_of_users_holds_each_client():
    objects = [
        thing("Secret", "users", stringData={"userlist.txt": "x"}),
        workload("web", env=[{"name": "PGUSER", "value": "clerk"}]),
    ]
    assert f'"clerk" "{WORD}"\n' in values(objects, "users")["userlist.txt"]


def test_a_config_maps_half_of_a_secret_agrees_with_the_stand_in():
    surroundings = Surroundings([workload("web", env=[from_secret("PASSWORD", "app", "pw")])], Evidence())
    secrets = Secrets(select(surroundings, (), ()), surroundings.graph, {"shop": "scratch"})
    assert secrets.agreeing(f"user a on #{'0' * 64}") == f"user a on #{hashlib.sha256(WORD.encode()).hexdigest()}"
    bundle = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
    assert secrets.agreeing(bundle).removeprefix(bundle).startswith("-----BEGIN CERTIFICATE-----")
    assert secrets.agreeing(f"image: a@sha256:{'0' * 64}") == f"image: a@sha256:{'0' * 64}"


def test_an_unseen_secret_gets_the_files_that_are_named_and_they_make_a_handshake(tmp_path):
    mounted = {"pod": {"volumes": [{"name": "v", "secret": {"secretName": "tls"}}]}}
    script = "serve --cert /tls/tls.crt --key /tls/tls.key --ca=/tls/ca.crt"
    web = workload("web", script, volumeMounts=[{"name": "v", "mountPath": "/tls/"}], **mounted)
    for name, text in values([web, service("web")], "tls").items():
        (tmp_path / name).write_text(text)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(tmp_path / "tls.crt", tmp_path / "tls.key")
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    caller = ssl.create_default_context(cafile=tmp_path / "ca.crt").wrap_bio(
        down, up, server_hostname="web.scratch.svc"
    )
    for side in (caller, serving.wrap_bio(up, down, server_side=True)):
        with pytest.raises(ssl.SSLWantReadError):
            side.do_handshake()
    caller.do_handshake()
    assert ("DNS", "web") in caller.getpeercert()["subjectAltName"]


def like_a_disk(trial):
    def writer(name, **security):
        pod = {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": name}}], "securityContext": security}
        script = f"ls /data; touch /data/x && {{ {SERVE}; }}"
        return workload(name, script, pod=pod, volumeMounts=[{"name": "v", "mountPath": "/data"}], readinessProbe=READY)

    objects = [
        writer("denied", runAsUser=9),
        writer("denied-no-more", runAsUser=9, fsGroup=9),
        writer("other", runAsUser=9),
    ]
    said = "touch: /data/x: Permission denied\nfound lost+found"
    return trial(Evidence(logs=(Log("denied-no-more-1", "main", said),))).run(objects, [])


def custom_kind(trial):
    def fleet(name, script):
        return thing("Fleet", name, "example.com/v1", spec=workload(name, script, readinessProbe=READY).body["spec"])

    objects = [fleet("web", SERVE), service("web"), fleet("broken", "exit 1")]
    return trial(Evidence()).run(objects, [], probes=[Probe("http", objects[0].ref, 8080, expect="hello")])


def deleted_settings(trial):
    settings, web = thing("ConfigMap", "app"), workload("web", envFrom=[{"configMapRef": {"name": "app"}}])
    return trial(Evidence((settings,))).run([web], [], deleted=[settings.ref])


def over_tls(trial):
    site = """server { listen 8443 ssl; ssl_certificate /tls/tls.crt; ssl_certificate_key /tls/tls.key;
        ssl_ciphers DEFAULT:@SECLEVEL=0;
        location /in { auth_basic in; auth_basic_user_file /tls/auth; } location / { return 200 "open"; } }"""
    pod = {"volumes": [{"name": "a", "configMap": {"name": "site"}}, {"name": "b", "secret": {"secretName": "tls"}}]}
    mounts = [{"name": "a", "mountPath": "/etc/nginx/conf.d"}, {"name": "b", "mountPath": "/tls"}]
    web = workload("web", pod=pod, image="nginx:1.27", command=None, volumeMounts=mounts)
    login = base64.b64encode(f"{WORD}:{WORD}".encode()).decode()
    probes = [
        Probe("http", web.ref, 8443, expect="open"),
        Probe("http", web.ref, 8443, "GET /in", status=401),
        Probe("http", web.ref, 8443, f"GET /in\nAuthorization: Basic {login}", status=404),
    ]
    return trial(Evidence()).run([web, thing("ConfigMap", "site", data={"site.conf": site})], [], probes=probes)


@pytest.fixture(scope="module")
def runs(rig):
    def trial(evidence):
        cluster = Cluster.connect("rig", rig, writable=True)
        return Trial(cluster, evidence, allow_egress=True, progress=silent, deadline=Deadline.after(400))

    return lambda scenario: scenario(trial)


def codes(observation):
    return {(str(symptom.ref), symptom.code) for symptom in observation.symptoms}


@pytest.mark.rig
def test_a_volume_is_like_a_disk_only_where_the_incident_shows_one(runs):
    observation = runs(like_a_disk)
    assert codes(observation) == {("Deployment/denied", "crashing")}
    listed = {log.pod.rsplit("-", 2)[0] for log in observation.evidence.logs if "lost+found" in log.text}
    assert listed == {"denied", "denied-no-more"}
    assert not any(item.get("spec", "initContainers") for item in observation.evidence.objects)


@pytest.mark.rig
def test_a_custom_workload_runs_and_is_judged_under_its_own_name(runs):
    observation = runs(custom_kind)
    assert codes(observation) == {("Fleet/broken", "crashing")}
    assert observation.probes[0].status == "passed"
    assert "Fleet/web ran as a Deployment, without its own controller." in observation.lacked


@pytest.mark.rig
def test_what_an_edit_deletes_is_not_brought_along_from_the_incident(runs):
    observation = runs(deleted_settings)
    assert (codes(observation), observation.lacked) == ({("Deployment/web", "container-config")}, ())


@pytest.mark.rig
def test_a_real_server_takes_the_certificate_and_the_accounts(runs):
    results = runs(over_tls).probes
    assert [result.status for result in results] == ["passed"] * 3, results
