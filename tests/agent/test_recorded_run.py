"""Runs of real models, replayed from their recorded replies. The trial is real."""

from pathlib import Path

from incidents import added_lines
from model_server import large_model, scripted_model

import lads

ROOT = Path(__file__).resolve().parents[2]


def replies(name):
    return (ROOT / "tests" / "recordings" / f"{name}.jsonl").read_text().splitlines()


def test_smollm3_mends_the_readmes_example():
    with scripted_model(replies("smollm3-port-name")) as server:
        result = lads.fix(ROOT / "examples" / "port-name" / "incident.json", base_url=server.url, verify="static")
    assert result.outcome == "fixed"
    assert ["public-status" in line for line in added_lines(result)] == [True] * 3


def test_a_frontier_models_probes_fail_before_its_edit_and_pass_after_it(rig):
    with large_model(replies("frontier-cidermill")) as server:
        trial = {"verify": "run", "trial": "rig", "allow_egress": True, "kubeconfig": rig}
        result = lads.fix(ROOT / "benchmarks" / "cases" / "cidermill" / "incident.json", base_url=server.url, **trial)
    assert (result.outcome, result.proof, len(server.reviews)) == ("fixed", "recovered", 1)
    assert [(each.before != "passed", each.after) for each in result.probes] == [(True, "passed")] * 2
