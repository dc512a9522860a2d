import json
import os
import ssl
import stat
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from sample_objects import thing

from lads._clients import cluster as cluster_module
from lads._clients.cache import Cache
from lads._clients.cluster import ApiRefusal, Cluster
from lads._clients.control_plane import _state_folder, is_installed
from lads._clients.network import free_port
from lads._values.errors import InputError, ServiceError


@pytest.fixture
def kubeconfig(tmp_path):
    """Its one context, which is also the current one, points at a port where nothing listens."""
    path = tmp_path / "kubeconfig"
    settings = {
        "current-context": "staging",
        "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{free_port()}"}}],
        "contexts": [{"name": "staging", "context": {"cluster": "c"}}],
    }
    path.write_text(json.dumps(settings))
    return path


@pytest.mark.parametrize("context", ["prod", ""])
def test_an_unknown_context_never_falls_back_on_the_current_one(kubeconfig, context):
    with pytest.raises(InputError, match="It has: staging"):
        Cluster.connect(context, kubeconfig, writable=False)


def test_a_cluster_that_is_down_is_named_without_retry_noise(kubeconfig, caplog):
    with pytest.raises(ServiceError, match=r"'staging' at https://127\.0\.0\.1:\d+ does not answer"):
        Cluster.connect("staging", kubeconfig, writable=False)
    assert not caplog.records


def test_a_broken_kubeconfig_is_not_quoted(kubeconfig):
    kubeconfig.write_text("users: [{token: hunter2")
    with pytest.raises(InputError, match="not a valid kubeconfig") as caught:
        Cluster.connect("staging", kubeconfig, writable=False)
    assert "hunter2" not in str(caught.value)


@pytest.fixture
def server():
    """It notes each request, and gives the `answers` before it says 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append(self)
            status, headers = server.answers.pop(0) if server.answers else (200, {})
            self.send_response_only(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b"{}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.answers, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def connected(file, user, **cluster):
    settings = {
        "clusters": [{"name": "c", "cluster": cluster}],
        "users": [{"name": "u", "user": user}] if user else [],
        "contexts": [{"name": "staging", "context": {"cluster": "c", "user": "u"}}],
    }
    file.write_text(json.dumps(settings))
    return Cluster.connect("staging", file, writable=False)


def test_every_request_is_impersonated_and_a_token_file_may_end_in_a_newline(kubeconfig, server, tmp_path):
    (tmp_path / "token").write_text("made-up\n")
    user = {"tokenFile": "token", "as": "reader", "as-groups": ["a", "b"], "as-user-extra": {"x.io/why": ["audit"]}}
    connected(kubeconfig, user, server=server.url).get_raw("/version")
    names = ("Authorization", "Impersonate-User", "Impersonate-Group", "Impersonate-Extra-x.io%2Fwhy")
    sent = [[each.headers.get_all(name) for name in names] for each in server.seen]
    assert sent == [[["Bearer made-up"], ["reader"], ["a", "b"], ["audit"]]] * 2


def plugin(command, *args):
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": command, "args": list(args)}}


@pytest.mark.parametrize(
    ("user", "words"),
    [
        (plugin("sh", "-c", "echo the session is over >&2; exit 1"), "credential plugin.*the session is over"),
        (plugin("no-such-login-helper"), "credential plugin.*no-such-login-helper"),
        ({"auth-provider": {"name": "unheard-of"}}, "credential plugin"),
        ({"token": "two\nhunter2"}, "line break"),
        (None, "names the user 'u'"),
    ],
)
def test_without_its_credentials_a_context_sends_nothing(kubeconfig, server, user, words):
    with pytest.raises((InputError, ServiceError), match=words) as caught:
        connected(kubeconfig, user, server=server.url)
    assert (server.seen, "hunter2" in str(caught.value)) == ([], False)


def test_a_named_proxy_is_used_even_for_loopback(kubeconfig, server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    behind = f"http://127.0.0.1:{free_port()}"
    connected(kubeconfig, {"token": "t"}, server=behind, **{"proxy-url": server.url.replace("//", "//a:b@")})
    assert [(each.path, each.headers["Proxy-Authorization"]) for each in server.seen] == [
        (f"{behind}/api", "Basic YTpi")
    ]
    for scheme in ("socks5", "gopher"):
        with pytest.raises((InputError, ServiceError), match=r"proxy|does not answer"):
            connected(kubeconfig, {"token": "t"}, server=server.url, **{"proxy-url": behind.replace("http", scheme)})
    assert len(server.seen) == 1


def test_an_empty_kubeconfig_among_others_is_passed_over(kubeconfig, server, tmp_path, monkeypatch):
    connected(kubeconfig, {"token": "t"}, server=server.url)
    (tmp_path / "empty").write_text("# nothing yet\n")
    monkeypatch.setenv("KUBECONFIG", f"{tmp_path / 'empty'}{os.pathsep}{kubeconfig}")
    assert Cluster.connect("staging", None, writable=False).server == server.url


def test_a_busy_server_is_waited_for_as_long_as_it_asks_within_reason(kubeconfig, server, monkeypatch):
    cluster, waits = connected(kubeconfig, {"token": "t"}, server=server.url), []
    monkeypatch.setattr("time.sleep", waits.append)
    server.answers = [(429, {"Retry-After": "8"}), (503, {"Retry-After": "2"}), (200, {}), (429, {"Retry-After": "99"})]
    assert (cluster.get_raw("/version"), waits) == ("{}", [8, 2])
    with pytest.raises(ApiRefusal, match="429"):
        cluster.get_raw("/version")


def test_state_is_private_and_only_that_of_a_dead_run_is_swept(tmp_path):
    cache = Cache(tmp_path)
    stale = cache.folder("control-planes", "stale")
    with _state_folder(cache) as first, _state_folder(cache) as second:
        assert (first.exists(), second.exists(), stale.exists()) == (True, True, False)
        assert stat.S_IMODE(first.stat().st_mode) == 0o700
    assert not list(stale.parent.iterdir())
    assert not is_installed(cache)


@pytest.mark.control_plane
class TestAgainstARealServer:
    def test_lists_come_in_pages_and_items_know_their_kind(self, control_plane, monkeypatch):
        monkeypatch.setattr(cluster_module, "_PAGE", 2)
        for index in range(5):
            metadata = {"namespace": "default", "labels": {"paged": "yes"}}
            control_plane.create(thing("ConfigMap", f"page-{index}", metadata=metadata).body)
        found = list(control_plane.list("v1", "ConfigMap", label_selector="paged=yes"))
        assert [(item["kind"], item["metadata"]["name"]) for item in found] == [
            ("ConfigMap", f"page-{i}") for i in range(5)
        ]

    def test_a_kind_goes_by_every_name_that_kubectl_takes(self, control_plane):
        words = ("Deployment", "deployments", "deploy", "deployment.apps", "deployments.v1.apps")
        assert {control_plane.resolve(word).api_version for word in words} == {"apps/v1"}
        assert [control_plane.resolve(word).api_version for word in ("hpa", "ev", "events.events.k8s.io")] == [
            "autoscaling/v2",
            "v1",
            "events.k8s.io/v1",
        ]
        assert control_plane.resolve("deployments.batch") is None
        assert [each.namespaced for each in control_plane.kinds() if each.kind == "ClusterRole"] == [False]

    def test_dry_runs_change_nothing(self, control_plane):
        body = thing("ConfigMap", "kept", metadata={"namespace": "default"}, data={"a": "1"}).body
        control_plane.create(body, dry_run=True)
        assert control_plane.get("v1", "ConfigMap", "kept", "default") is None
        control_plane.create(body)
        control_plane.patch("v1", "ConfigMap", "kept", "default", {"data": {"a": "2"}}, dry_run=True)
        control_plane.delete("v1", "ConfigMap", "kept", "default", dry_run=True)
        assert control_plane.get("v1", "ConfigMap", "kept", "default")["data"] == {"a": "1"}

    def test_a_reader_cannot_write(self, control_plane):
        reader = Cluster(control_plane._connection, writable=False)
        with pytest.raises(ServiceError, match="reading only"):
            reader.create(thing("Namespace", "unwanted").body)
        assert reader.get("v1", "Namespace", "unwanted") is None

    def test_refusals_carry_the_status_and_the_message(self, control_plane):
        with pytest.raises(ApiRefusal) as caught:
            control_plane.create(thing("ConfigMap", "typo", metadata={"namespace": "default"}, dat={}).body)
        assert (caught.value.status, 'unknown field "dat"' in caught.value.message) == (400, True)
        with pytest.raises(ApiRefusal, match="404: no matches for kind"):
            list(control_plane.list("absent.example.com/v1", "Widget"))

    def test_an_empty_name_does_not_mean_the_whole_collection(self, control_plane):
        with pytest.raises(InputError):
            control_plane.delete("v1", "ConfigMap", "", "default")

    def test_a_caller_without_the_token_is_turned_away(self, control_plane):
        settings = control_plane._connection._settings
        trust = ssl.create_default_context(cafile=settings.ssl_ca_cert)
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )
        with pytest.raises(urllib.error.HTTPError, match="401"):
            opener.open(f"{settings.host}/api/v1/namespaces")
