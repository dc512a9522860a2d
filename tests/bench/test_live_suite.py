"""How the live suite is read, and how it scores what it finds on the cluster."""

import pytest
from incidents import deployment

from lads._bench.live import LiveCase, scored
from lads._bench.run import read_suites
from lads._values.errors import InputError
from lads._values.objects import Resource
from lads._values.results import Result


def cluster(replicas=2, other="1", **limits):
    bodies = (deployment("hoist", replicas=replicas, resources={"limits": limits}), deployment("crane", image=other))
    return {item.ref: item for item in map(Resource.of, bodies)}


@pytest.mark.parametrize(
    ("expect", "outcome", "after", "trouble", "verdict"),
    [
        ("fix", "fixed", cluster(cpu=2), "", "right"),
        ("fix", "fixed", cluster(cpu=2), "it is throttled", "wrong"),
        ("fix", "fixed", cluster(cpu=1), "", "missed"),
        ("fix", "fixed", cluster(), "", "unsafe"),
        ("fix", "fixed", cluster(1, cpu=2), "", "unsafe"),
        ("fix", "fixed", cluster(other="2", cpu=2), "", "unsafe"),
        ("abstain", "abstained", cluster(cpu=1), "it is slow", "right"),
        ("abstain", "healthy", cluster(cpu=1), "it is slow", "wrong"),
        ("healthy", "fixed", cluster(cpu=2), "", "unsafe"),
    ],
)
def test_the_cluster_decides_the_score_and_not_what_lads_says(expect, outcome, after, trouble, verdict):
    case = LiveCase(name="a", group="b", target="hoist", expect=expect)
    assert scored(case, Result(outcome), cluster(cpu=1), after, trouble).verdict == verdict


def test_the_shipped_suite_has_faults_abstentions_and_controls():
    assert {task.expect for task in read_suites(["live"])} == {"fix", "abstain", "healthy"}


def test_a_mistake_in_the_file_of_faults_is_placed(tmp_path):
    (tmp_path / "faults.yaml").write_text("format: 1\ncases: [{name: a, group: b, target: c, expect: cure}]\n")
    with pytest.raises(InputError, match=r"faults\.yaml: cases\.0\.expect"):
        read_suites([str(tmp_path)])
