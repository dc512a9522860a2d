"""A run of SmolLM3-3B, replayed from the replies that `--show-prompt` printed. The trial is real."""

from dataclasses import replace
from pathlib import Path

import pytest
from incidents import added_lines
from model_server import scripted_model

import lads
from lads._checks.trial.watch import Watch

RECORDING = Path(__file__).parent / "recordings" / "feedback"


def replay(rig, **options):
    with scripted_model((RECORDING / "replies.jsonl").read_text().splitlines()) as server:
        trial = {"verify": "run", "trial": "rig", "allow_egress": True, "kubeconfig": rig}
        result = lads.fix(RECORDING / "incident.json", base_url=server.url, no_candidates=True, **trial, **options)
    return result, server.requests


@pytest.mark.rig
def test_the_first_edit_fails_its_trial_and_feedback_leads_to_one_that_passes(rig):
    result, requests = replay(rig)
    assert [(attempt.edits[0]["value"], attempt.accepted) for attempt in result.attempts] == [
        ("80Mi", False),
        ("128Mi", True),
    ]
    retry = requests[1]
    assert "it still fails when run: container main was OOMKilled" in retry["messages"][-1]["content"]
    assert "80Mi" not in str(retry["response_format"])
    assert (result.outcome, result.proof, added_lines(result)) == ("fixed", "recovered", ["memory: 128Mi"])


@pytest.mark.rig
def test_a_container_seen_just_after_its_restart_still_fails_in_the_same_way(rig, monkeypatch):
    decide = Watch.until_decided
    # The moment between a restart and the next kill is too short to hit on purpose.
    monkeypatch.setattr(Watch, "until_decided", lambda watch: [replace(each, doubtful=True) for each in decide(watch)])
    result, _ = replay(rig, max_attempts=1)
    assert result.attempts[0].feedback.startswith("it still fails when run: container main was OOMKilled")
    assert (result.outcome, result.diff) == ("unresolved", "")
