"""Serving a model, and turning to a larger one."""

import contextlib
import json
import os
import shlex
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import httpx
import pytest
from bench_cases import BROKEN, lads, run, write_case
from incidents import answer, correction, swap, write_incident
from model_server import HANG_UP, scripted_model

from lads._api.settings import load_settings
from lads._api.wiring import endpoint_of
from lads._clients.chat import ChatClient, Message
from lads._clients.kube_tools import kubectl_for
from lads._clients.model_server import ContextOverflowError, ModelEndpoint
from lads._clients.network import free_port
from lads._sources.yaml_documents import load_documents
from lads._values.errors import ServiceError
from lads._values.objects import Resource
from lads._values.results import Check
from lads._values.runtime import Deadline

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
SERVE = (sys.executable, "-m", "lads", "model", "serve")
RIGHT, WRONG = (correction(("value: 3", f"value: {value}")) for value in ('"3"', 4))
QUOTING = ("value: 3", 'value: "3"')
COLOUR = {
    "type": "object",
    "properties": {"colour": {"enum": ["red", "blue"]}},
    "required": ["colour"],
    "additionalProperties": False,
}
QUESTION = [Message("user", "What colour is the sky?")]


def attempt(tmp_path, server, *flags, **variables):
    """One case in an arm that retrieves nothing, which keeps these tests quick."""
    flags = ("--base-url", server.url, "--arm", "feedback", "--max-attempts", 2, "-v", *flags)
    done, (record,) = run(write_case(tmp_path / "case"), tmp_path / "log", *flags, **variables)
    return record, done.errors


def test_the_larger_model_is_not_asked_when_the_small_one_succeeds(tmp_path):
    with scripted_model([RIGHT]) as server:
        record, _ = attempt(tmp_path, server, "--escalate-to", "large")
    assert (record.score.verdict, [each["model"] for each in server.requests]) == ("right", ["scripted"])


def test_the_larger_model_is_asked_when_the_small_one_fails_and_is_paid_for(tmp_path):
    with scripted_model([WRONG, WRONG, {"action": "edit", "edits": [swap(*QUOTING, "repo/app.yaml")]}]) as server:
        record, told = attempt(tmp_path, server, "--escalate-to", "large,input-price=1000")
    assert [each["model"] for each in server.requests] == ["scripted", "scripted", "large"], told
    assert (record.score.verdict, record.tokens, record.cost) == ("right", 440, pytest.approx(0.2))  # with the review


def test_fix_escalates_to_another_server_without_giving_it_the_first_ones_key(tmp_path):
    with scripted_model([WRONG]) as small, scripted_model([answer(swap(*QUOTING))]) as large:
        flags = ("--base-url", small.url, "--escalate-to", "large", "--escalate-url", large.url, "--max-attempts", 1)
        incident = write_incident(tmp_path, BROKEN)
        done = lads(
            "fix", "--incident", incident, "--no-candidates", "--verify=static", "-ojson", *flags, LADS_API_KEY="k1"
        )
    assert done.out, done.errors
    usage = json.loads(done.out)["usage"]
    assert (done.code, usage["model"], usage["model_calls"]) == (0, "scripted, then large", 3)  # with the review
    assert [server.headers[0].get("Authorization") for server in (small, large)] == ["Bearer k1", None]


@pytest.mark.parametrize("reply", [RIGHT, lambda _: "no edit"])
def test_the_control_plane_starts_while_the_model_thinks_and_always_stops(tmp_path, monkeypatch, reply):
    started, stopped = threading.Event(), threading.Event()

    @contextlib.contextmanager
    def stand_in(cache):
        started.set()
        yield "a cluster"
        stopped.set()

    monkeypatch.setattr("lads._clients.control_plane.control_plane", stand_in)
    monkeypatch.setattr("lads._clients.control_plane.is_installed", lambda cache: True)
    monkeypatch.setattr("lads._verify.admission.admit", lambda *_, **__: Check("api", "passed"))
    with scripted_model([lambda sent: reply(sent) if started.wait(60) else HANG_UP] * 2) as server:
        record, told = attempt(tmp_path, server, "--verify", "api")
    assert (record.score.verdict, stopped.is_set()) == ("right" if reply is RIGHT else "missed", True), told


def test_with_a_gpu_vllm_is_started_with_prefix_caching_and_the_key_is_no_argument(tmp_path):
    for name, script in {"nvidia-smi": "echo GPU 0: a stand-in", "vllm": 'echo "$@"; echo "$VLLM_API_KEY"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    variables = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "LADS_API_KEY": "the-key"}
    command = [*SERVE, "--model", "smollm3-3b", "--port", str(free_port()), "--", "--dtype=half"]
    arguments, key = subprocess.run(command, env=variables, capture_output=True, text=True).stdout.splitlines()
    assert arguments.startswith("serve HuggingFaceTB/SmolLM3-3B --host 127.0.0.1")
    assert {"--enable-prefix-caching", "smollm3-3b", "--dtype=half"} <= set(arguments.split())
    assert (key, "the-key" in arguments) == ("the-key", False)


def test_serving_refuses_a_port_that_is_taken_and_an_open_address():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in lads("model", "serve", "--port", taken.getsockname()[1]).errors
    assert "loopback only" in lads("model", "serve", "--runtime", "embedded", "--host", "0.0.0.0").errors
    assert (
        "Set LADS_API_KEY" in lads("model", "serve", "--runtime", "vllm", "--host", "0.0.0.0", LADS_API_KEY="").errors
    )


@contextlib.contextmanager
def serving(*flags, **variables):
    command = [*SERVE, "--model", "smollm2-135m", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={**os.environ, **variables}) as server:
        try:
            yield server
        finally:
            server.terminate()


@pytest.mark.model
def test_the_embedded_runtime_serves_until_it_is_stopped():
    with serving("--runtime", "embedded", "--port", free_port(), LADS_THREADS="1") as server:
        _, url, _, name = shlex.split(server.stdout.readline())
        with pytest.raises(ServiceError, match="LADS_API_KEY"):
            ChatClient(ModelEndpoint(url, name)).require_reachable()
        client = ChatClient(endpoint_of(load_settings(base_url=url, model=name)))
        assert json.loads(client.ask(QUESTION, COLOUR, 30, Deadline()).text)["colour"] in ("red", "blue")
    with pytest.raises(httpx.TransportError):
        httpx.get(url, trust_env=False)


@pytest.mark.vllm
@pytest.mark.skipif(
    "LADS_TEST_VLLM" not in os.environ, reason="opt-in: set LADS_TEST_VLLM to the folder that holds vllm"
)
def test_a_real_vllm_server():
    port, folder = free_port(), os.environ["LADS_TEST_VLLM"]
    url, small = f"http://127.0.0.1:{port}/v1", ("--dtype=float32", "--enforce-eager", "--max-model-len=1024")
    variables = {"VLLM_CPU_KVCACHE_SPACE": "1", "VLLM_CPU_OMP_THREADS_BIND": "nobind", "VLLM_HOST_IP": "127.0.0.1"}
    variables |= {"GLOO_SOCKET_IFNAME": "lo", "LADS_API_KEY": "the-key", "PATH": f"{folder}:{os.environ['PATH']}"}
    with serving("--runtime", "vllm", "--port", port, "--", *small, "--uvicorn-log-level=error", **variables) as server:
        ends = Deadline.after(1800)
        while server.poll() is None:
            with contextlib.suppress(httpx.TransportError):
                httpx.get(f"{url}/models", trust_env=False, timeout=30)
                break
            time.sleep(ends.left(2))
        client = ChatClient(ModelEndpoint(url, api_key="the-key"))
        assert (client.model, client.context_tokens) == ("smollm2-135m", 1024)
        question = [Message("system", "You know the colours of things. " * 40), *QUESTION]
        first, second = (client.ask(question, COLOUR, 60, Deadline()) for _ in range(2))
        assert json.loads(first.text)["colour"] in ("red", "blue")
        assert second.cached_tokens > first.cached_tokens
        assert client.ask(QUESTION, COLOUR, 2, Deadline()).cut_off
        with pytest.raises(ContextOverflowError):
            client.ask([Message("user", "sky " * 2000)], COLOUR, 30, Deadline())
        with pytest.raises(ServiceError, match="LADS_API_KEY"):
            ChatClient(ModelEndpoint(url, api_key="another")).served_models()


@pytest.mark.rig
def test_an_api_server_takes_the_manifests_and_their_pods_are_restricted(rig, cache):
    namespace = f"deploy-test-{os.getpid()}"
    with kubectl_for(cache, "rig", rig) as kubectl:
        labels = {"pod-security.kubernetes.io/warn": "restricted"}
        body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}}
        kubectl.require("create", "-f-", given=json.dumps(body))
        try:
            files = (f"--filename={DEPLOY / name}" for name in ("vllm.yaml", "bench-job.yaml"))
            taken = kubectl.require("create", "-n", namespace, "--dry-run=server", "--warnings-as-errors", *files)
        finally:
            kubectl.run("delete", "namespace", namespace, "--wait=false")
    assert taken.count("created") == 5


def test_the_jobs_arguments_are_flags_of_the_command_and_its_shards_add_up():
    job = Resource.of(load_documents((DEPLOY / "bench-job.yaml").read_text(), "bench-job.yaml")[1])
    arguments = job.get("spec", "template", "spec", "containers", 0, "args")
    assert f"--shard=$(SHARD)/{job.get('spec', 'completions')}" in arguments
    assert lads("bench", "run", *arguments, "--help").code == 0
