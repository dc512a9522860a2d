"""Each fault ends in a right result or a clear error, with nothing left behind."""

import contextlib
import json
import os
import resource
import signal
import socket
import socketserver
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from command_line import QUICK_FIX, copy_of_example, finish, run, start
from incidents import write_incident
from model_server import HANG, scripted_model
from staged_cluster import eventually

import lads
from lads._clients import programs
from lads._clients.cache import Cache
from lads._clients.cluster import Cluster

KILLED_AT_A_CALL = """
import os, pathlib, signal
real, calls = {function}, []
def dying(*arguments):
    calls.append(arguments)
    if len(calls) == {call}:
        os.killpg(0, signal.SIGKILL)
    return real(*arguments)
{function} = dying
"""


@pytest.fixture
def example(tmp_path):
    return copy_of_example(tmp_path)


@pytest.fixture
def two_files(example):
    """Two files, each with the example's fault."""
    (example / "boats.yaml").write_text((example / "ferry-times.yaml").read_text().replace("ferry-times", "boats"))
    (example / "incident.json").write_text('{"manifests": ["boats.yaml", "ferry-times.yaml"]}')
    return example


def contents(folder):
    found = {}
    for path in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            found[path.name] = path.read_bytes()
    return found


def mended(files):
    return {name: data.replace(b"key: time_zone", b"key: time-zone") for name, data in files.items()}


@pytest.mark.parametrize(("function", "call"), [("os.fsync", 3), ("os.fsync", 4)])
def test_sigkill_in_the_middle_of_a_write_leaves_every_file_as_it_was(two_files, function, call):
    before, prelude = contents(two_files), KILLED_AT_A_CALL.format(function=function, call=call)
    done = run(*QUICK_FIX, "--write", cwd=two_files, prelude=prelude, start_new_session=True)
    assert done.returncode == -signal.SIGKILL
    eventually(lambda: contents(two_files) == before, seconds=30)


def test_a_full_disk_changes_no_file(two_files):
    with (two_files / "ferry-times.yaml").open("a") as stream:
        stream.write("# padding\n" * 100_000)
    before = contents(two_files)
    done = run(*QUICK_FIX, "--write", cwd=two_files, limits={resource.RLIMIT_FSIZE: 900_000})
    assert (done.returncode, contents(two_files)) == (4, before)
    assert "File too large. No file was changed" in done.stderr


def test_eight_runs_at_once_write_once(two_files):
    before = contents(two_files)
    runs = list(map(finish, [start(*QUICK_FIX, "--write", "-o", "json", cwd=two_files) for _ in range(8)]))
    assert contents(two_files) == mended(before)
    assert any(json.loads(each.stdout)["written"] for each in runs if each.returncode == 0)
    assert all(each.returncode == 0 or "has changed since lads read it" in each.stderr for each in runs)


def processes_with(marker):
    def has_it(process):
        with contextlib.suppress(OSError):
            return marker.encode() in (process / "environ").read_bytes()

    return [process.name for process in Path("/proc").glob("[0-9]*") if has_it(process)]


@pytest.mark.control_plane
@pytest.mark.skipif(not Path("/proc/self").exists(), reason="it reads /proc")
def test_sigkill_leaves_no_server_running(example, cache, control_plane, tmp_path):
    """The servers' HOME is inside this test's own cache, which tells them from those of other tests."""
    own = tmp_path / "cache"
    own.mkdir()
    (own / "programs").symlink_to(cache.root / "programs")
    with start("fix", "--incident", "incident.json", cwd=example, variables={"LADS_CACHE_DIR": own}) as process:
        try:
            eventually(lambda: len(processes_with(f"HOME={own}")) >= 4 or process.poll() is not None)
            assert process.poll() is None
        finally:
            process.kill()
    eventually(lambda: not processes_with(f"HOME={own}"), seconds=30)


def test_ctrl_c_while_the_model_server_hangs(example):
    before = contents(example)
    with scripted_model([HANG]) as server:
        flags = ("--no-candidates", "--write", "--base-url", server.url)
        prelude = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
        process = start(*QUICK_FIX[:-1], *flags, cwd=example, prelude=prelude)
        eventually(lambda: server.requests or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        assert (finish(process).returncode, contents(example)) == (130, before)


@contextlib.contextmanager
def relay(port, is_cut):
    """Passes bytes to a port on loopback, until `is_cut` is set. Yields its own port."""

    def pump(source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and not is_cut():
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server:
                threading.Thread(target=pump, args=(server, self.request), daemon=True).start()
                pump(self.request, server)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        yield listener.server_address[1]
        listener.shutdown()


@pytest.mark.control_plane
def test_a_cluster_that_goes_away_in_the_middle_is_an_error_and_no_verdict(example, control_plane, monkeypatch):
    settings, created, create = control_plane._connection._settings, [], Cluster.create

    def noting(cluster, body, *rest, **options):
        created.append(create(cluster, body, *rest, **options))
        return created[-1]

    monkeypatch.setattr(Cluster, "create", noting)
    before = contents(example)
    with relay(urlsplit(settings.host).port, lambda: bool(created)) as port:
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": settings.ssl_ca_cert}
        token = next(iter(settings.auth_settings().values()))["value"].removeprefix("Bearer ")
        kubeconfig = {
            "clusters": [{"name": "c", "cluster": server}],
            "users": [{"name": "u", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "c", "user": "u"}}],
        }
        (file := example.parent / "kubeconfig").write_text(json.dumps(kubeconfig))
        with pytest.raises(lads.ServiceError, match=r"the cluster 'lab' .* does not answer"):
            lads.fix(example / "incident.json", trial="lab", kubeconfig=file, no_model=True, write=True)
    assert contents(example) == before
    # Nothing can delete it now. Its label lets the next run do so, as test_trial.py shows.
    (scratch,) = created
    assert "lads.dev/scratch" in scratch["metadata"]["labels"]
    control_plane.delete("v1", "Namespace", scratch["metadata"]["name"])


def test_a_program_that_was_damaged_in_the_cache_is_installed_again(tmp_path, monkeypatch):
    async def install(cache, what, specs, prefix):
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin" / "crane").write_text("whole")

    monkeypatch.setattr(programs, "_install", install)
    crane = programs.program(Cache(tmp_path), "crane", "crane")
    crane.write_text("")
    with pytest.raises(lads.ServiceError, match="--offline forbids"):
        programs.program(Cache(tmp_path, offline=True), "crane", "crane")
    assert programs.program(Cache(tmp_path), "crane", "crane").read_text() == "whole"


def test_a_pipe_gets_plain_text_in_any_encoding(tmp_path):
    write_incident(tmp_path, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndtaa: {a: ☃}\n")
    done = run(*QUICK_FIX, cwd=tmp_path, variables={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "+data: {a: ?}" in done.stdout, "\x1b" in done.stdout + done.stderr) == (0, True, False)
    assert "Found:" in done.stderr and "Found:" not in done.stdout


@pytest.mark.parametrize(("variables", "is_coloured"), [({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_it_is_declined(example, variables, is_coloured):
    ours, theirs = os.openpty()
    process = start("check", ".", cwd=example, variables={"TERM": "xterm", **variables}, stdout=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while data := terminal.read(4096):
            shown += data
    assert (finish(process).returncode, b"failed" in shown, b"\x1b[31m" in shown) == (1, True, is_coloured)


def test_the_shell_completes_flags(tmp_path):
    asked = {"_LADS_COMPLETE": "complete_bash", "COMP_WORDS": "lads fix --inc", "COMP_CWORD": 2}
    assert run(cwd=tmp_path, variables=asked).stdout == "--incident\n"
