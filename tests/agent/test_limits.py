"""Past a limit comes a clear refusal, within a cap on memory and CPU time."""

import json
import sys

import pytest
from command_line import QUICK_FIX, capped, run
from incidents import crashing, deployment, write_incident

import lads
from lads._sources import workspace
from lads._sources.yaml_writer import to_yaml

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")

CAPS = capped(megabytes=1500, cpu_seconds=30)
OBJECT = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"


def aliases(seed, levels):
    return f"a0: &a0 {seed}\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 8}]\n" for n in range(levels))


EACH_IN_TURN = """
import lads, sys
for file in sys.argv[1:]:
    try:
        print(lads.fix(file, no_model=True, verify="static").outcome)
    except lads.InputError as error:
        print(error)
sys.exit()
"""


def test_files_past_a_limit(tmp_path):
    """They share one capped process, since starting it costs more than most refusals."""
    manifests = {
        "over 500,000 values": OBJECT + aliases("x", 30),
        "32,000,000 characters": OBJECT + aliases("x" * 100_000, 4),
        "the file has over 2,000,000 values": (OBJECT + aliases("x", 6)) * 2000,
        "over 20,000 documents": OBJECT * 200_000,
        "nested more than 100": OBJECT + "a: " + "[" * 100_000,
        "over 16 MB": OBJECT + "#" * 17_000_000,
    }
    files = [write_incident(tmp_path / str(index), text) for index, text in enumerate(manifests.values())]
    *refusals, endless = run(*files, "/dev/zero", cwd=tmp_path, limits=CAPS, prelude=EACH_IN_TURN).stdout.splitlines()
    for cause, refusal in zip(manifests, refusals, strict=True):
        assert cause in refusal and refusal.startswith("app.yaml")
    assert endless == "/dev/zero: an incident may be at most 200 MiB"


@pytest.mark.parametrize("depth", [200, 100_000])
def test_an_incident_that_is_nested_too_deeply(depth, tmp_path):
    (tmp_path / "deep.json").write_text('{"objects": ' + "[" * depth + "]" * depth + "}")
    with pytest.raises(lads.InputError, match="nested more than 100"):
        lads.fix(tmp_path / "deep.json")


def test_too_many_objects(tmp_path, monkeypatch):
    monkeypatch.setattr(workspace, "MAX_OBJECTS", 2)
    with pytest.raises(lads.InputError, match="over 2 objects"):
        lads.fix(write_incident(tmp_path, OBJECT * 3))


def test_a_log_of_50_mb_is_cut_to_what_matters_and_the_result_says_so(tmp_path):
    file = write_incident(tmp_path, [deployment()], objects=crashing("")["objects"])
    log = "    GET /cranes 200, served from the cache in 3 ms\n" * 1_000_000 + "    fatal: no rope\n"
    file.write_text(f"{to_yaml(json.loads(file.read_text()))}logs:\n  hoist-5f7-x/main: |\n{log}")
    result = json.loads(run(*QUICK_FIX, "-o", "json", cwd=tmp_path, limits=CAPS).stdout)
    assert result["notes"] == ["The log of hoist-5f7-x/main was cut to its end and its last errors."]
    assert "log: fatal: no rope" in result["findings"][0]["evidence"]
