"""When the status of a live cluster counts as recovered."""

import pytest
from sample_objects import job, thing

from lads._values.incidents import Evidence
from lads._values.objects import Resource
from lads._values.runtime import Deadline, silent
from lads._verify import recovery


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(recovery, "_WINDOW_SECONDS", 0)
    monkeypatch.setattr(recovery, "_POLL_SECONDS", 0)


def watched(item, *statuses):
    """The status at which the watch ended, and what it held against it."""
    looks = (Evidence((Resource(item.ref, item.body | {"status": status}),)) for status in (*statuses, statuses[-1]))
    view, failures, _ = recovery.RecoveryWatch([item.ref], Evidence()).until_decided(
        lambda _: next(looks), silent, Deadline()
    )
    return view.objects[0].get("status"), [each.code for each in failures]


@pytest.mark.parametrize(("ending", "codes"), [("Complete", []), ("Failed", ["crashing"])])
def test_a_job_is_judged_by_its_end(ending, codes):
    ended = {"conditions": [{"type": ending, "status": "True"}]}
    assert watched(job("report"), {"active": 1}, {"active": 1}, ended) == (ended, codes)


def test_a_condition_of_the_old_generation_is_no_recovery():
    old, new = ({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": n}]} for n in (1, 2))
    assert watched(thing("Box", "big", "example.com/v1", {"generation": 2}), old, old, new) == (new, [])
