"""The loop with a real small model and a real API server, as one process that must leave nothing running."""

import functools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from staged_cluster import eventually

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = ROOT / "examples" / "missing-key"

pytestmark = [
    pytest.mark.model,
    pytest.mark.control_plane,
    pytest.mark.usefixtures("control_plane"),
    pytest.mark.skipif(not Path("/proc/self/stat").exists(), reason="finding a run's processes needs /proc"),
]


def start():
    command = [
        sys.executable,
        "-m",
        "lads",
        "fix",
        "--incident",
        EXAMPLE / "incident.json",
        "--no-candidates",
        "-o",
        "json",
    ]
    variables = {**os.environ, "LADS_MODEL": "smollm2-360m", "LADS_THREADS": "1"}
    # A shell's background job inherits an ignored SIGINT, which a user's terminal does not give.
    listen = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=variables, text=True, preexec_fn=listen, **pipes)


def parent_of(process):
    """None once it has ended."""
    try:
        state, parent, *_ = Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2].split()
    except OSError:
        return None
    return None if state == "Z" else int(parent)


def descendants(process):
    children = [int(each.name) for each in Path("/proc").glob("[0-9]*") if parent_of(each.name) == process]
    return [*children, *(each for child in children for each in descendants(child))]


def test_the_model_writes_an_edit_and_an_api_server_judges_it():
    with start() as run:
        output, errors = run.communicate()
    assert output, errors
    result = json.loads(output)
    assert (result["outcome"], result["proof"]) == ("fixed", "admitted"), result["attempts"]
    assert (result["usage"]["model"], result["findings"][0]["decided_by"]) == ("smollm2-360m", "model-edit")
    assert "+                  key: time-zone" in result["diff"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
def test_a_signal_stops_the_model_server_too(stop):
    with start() as run:
        assert any(line.startswith("Asking the model") for line in run.stderr)
        servers = descendants(run.pid)
        run.send_signal(stop)
        errors = run.stderr.read()
    assert servers
    assert run.returncode == 128 + stop
    assert "Traceback" not in errors
    eventually(lambda: not any(map(parent_of, servers)), 30)
