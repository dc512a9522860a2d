"""`lads serve` as a process, with what stands round it: Alertmanager, a kubelet's logs, and a tap on the forge."""

import contextlib
import json
import os
import shutil
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler

import httpx
import pytest
from forges import answers
from model_server import serving
from staged_cluster import eventually, manifest

from lads._clients.control_plane import _write_credentials
from lads._clients.network import free_port
from lads._clients.programs import tethered

SECRET = "a-webhook-secret-for-tests"
PATIENCE = 400


def kubeconfig_for(cluster, file, token=None):
    """With the context `rig`, whichever cluster it is."""
    own = cluster._connection._settings
    token = token or next(iter(own.auth_settings().values()))["value"].removeprefix("Bearer ")
    config = {
        "clusters": [{"name": "c", "cluster": {"server": own.host, "certificate-authority": own.ssl_ca_cert}}],
        "users": [{"name": "u", "user": {"token": token}}],
        "contexts": [{"name": "rig", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "rig",
    }
    file.write_text(json.dumps(config))
    return file


class Bot:
    """It keeps its port and its state from one start to the next."""

    def __init__(self, folder, forge, kubeconfig, namespace, *flags, **variables):
        self.url, self.lines, self.on_line, self._process = f"http://127.0.0.1:{free_port()}", [], None, None
        self.command = [sys.executable, "-m", "lads", "serve", "--live", "rig", "--kubeconfig", kubeconfig]
        self.command += ["-n", namespace, "--state-dir", folder / "state", "--listen", self.url[7:]]
        self.command += ["--forge", forge.kind, "--forge-url", forge.url, "--project", forge.project]
        self.command += ["--repo-url", forge.origin, *(flags or ("--no-model", "--verify", "static"))]
        own = {"forge_token": forge.token, "webhook_secret": SECRET, "group_wait": 0.5} | variables
        self.env = os.environ | {f"LADS_{name.upper()}": str(value) for name, value in own.items()}
        self._client = httpx.Client(base_url=self.url, auth=("ops", SECRET), trust_env=False, timeout=60)

    def start(self):
        self._process = process = subprocess.Popen(self.command, env=self.env, stderr=subprocess.PIPE, text=True)

        def read():
            with process.stderr:
                for line in process.stderr:
                    self.lines.append(line)
                    if self.on_line:
                        self.on_line(line)

        threading.Thread(target=read, daemon=True).start()
        return self

    def __enter__(self):
        self.start()
        eventually(lambda: self.has_ended or answers(f"{self.url}/readyz"), PATIENCE)
        assert not self.has_ended
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
        sys.stderr.writelines(line for line in self.lines if '"accepted"' not in line)

    @property
    def has_ended(self):
        return self._process.poll() is not None

    def kill(self):
        self._process.kill()
        self._process.wait()

    def post(self, payload):
        assert self._client.post("/webhook", json=payload).status_code == 202

    def get(self, path):
        return self._client.get(path).raise_for_status().text

    def logged(self, message):
        return [entry for entry in map(json.loads, list(self.lines)) if entry["message"] == message]

    def await_idle(self):
        eventually(lambda: answers(f"{self.url}/readyz") and '"waiting":0' in self.get("/readyz"), PATIENCE)


@contextlib.contextmanager
def alertmanager(folder, bot, group_by):
    """Yields a function that fires alerts, given their labels."""
    program = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")
    if not program:
        pytest.skip("Alertmanager is not on PATH. On Debian it is the package prometheus-alertmanager")
    hook = {"url": f"{bot.url}/webhook", "http_config": {"authorization": {"credentials": SECRET}}}
    route = {"receiver": "lads", "group_by": group_by, "group_wait": "2s", "group_interval": "30s"}
    config = {"route": route, "receivers": [{"name": "lads", "webhook_configs": [hook]}]}
    (folder / "alertmanager.json").write_text(json.dumps(config))
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--config.file={folder}/alertmanager.json", f"--storage.path={folder}/alertmanager"]
    flags += [f"--web.listen-address={address}", "--cluster.listen-address="]

    def fire(label_sets):
        alerts = [{"labels": labels, "endsAt": "2999-01-01T00:00:00Z"} for labels in label_sets]
        httpx.post(f"http://{address}/api/v2/alerts", json=alerts, trust_env=False, timeout=60).raise_for_status()

    with tethered([program, *flags], folder / "alertmanager.log", {}) as process:
        eventually(lambda: process.poll() is not None or answers(f"http://{address}/-/ready"))
        assert process.poll() is None, (folder / "alertmanager.log").read_text()
        yield fire


class _Quiet(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def reply(self, status, data, content_type="text/plain", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, "Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def node_with_log(cluster, name, folder, log):
    """A Node of the embedded control plane. Its kubelet does one thing: it gives this log for every container."""

    class Kubelet(_Quiet):
        def do_GET(self):
            self.reply(200, log.encode())

    _write_credentials(folder, 0)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    with serving(Kubelet, tls) as url:
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": httpx.URL(url).port}},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        cluster.create(manifest("v1", "Node", name, spec={"unschedulable": True}, status=status))
        yield


@contextlib.contextmanager
def tapped(forge, watch):
    """Puts a proxy before a forge. `watch` hears of each request once it is served, and true loses the answer."""
    real = forge.url

    class Tap(_Quiet):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = client.request(self.command, real + self.path, content=body, headers=dict(self.headers))
            if watch(f"{self.command} {self.path}"):
                self.close_connection = True
                return
            kept = {name: answer.headers[name] for name in ("WWW-Authenticate", "Link") if name in answer.headers}
            self.reply(answer.status_code, answer.content, answer.headers.get("Content-Type", ""), **kept)

        do_POST = do_PATCH = do_GET

    with httpx.Client(trust_env=False, timeout=120) as client, serving(Tap) as forge.url:
        forge.origin = forge.origin.replace(real, forge.url)
        yield
