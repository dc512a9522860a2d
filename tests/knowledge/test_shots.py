from pathlib import Path

import pytest

from lads._clients.cache import bundled
from lads._knowledge.knowledge import Knowledge
from lads._knowledge.shots import nearest_shots, read_shots
from lads._kube.schemas import Schemas
from lads._rules.diagnose import diagnose
from lads._rules.snapshot import Snapshot
from lads._sources.workspace import Workspace
from lads._values.errors import InputError
from lads._values.incidents import Evidence, Incident, InlineSource, Log, Symptom
from lads._verify.static import static_checks

SHOTS = read_shots([bundled("shots")])


def violations(workspace, incident, cache):
    return [each for check in static_checks(workspace, incident, Schemas(), cache) for each in check.violations]


def test_there_are_at_least_thirty():
    assert len(SHOTS) >= 30


@pytest.mark.parametrize("shot", SHOTS, ids=lambda shot: shot.name)
def test_a_shot_has_its_fault_and_is_found_by_it(shot, cache):
    incident = Incident(Path(), description=shot.evidence[0])
    before = Workspace.open(Path(), [InlineSource("app.yaml", shot.before)], "default", cache)
    symptoms, logs = [], ()
    if shot.symptom:
        main = before.objects[0]
        symptoms = [Symptom(main.ref, shot.symptom, shot.evidence[0], "main")]
        logs = (Log(main.name, "main", "\n".join(line[5:] for line in shot.evidence if line.startswith("log: "))),)
    found = violations(before, incident, cache)
    snapshot = Snapshot(
        incident,
        before,
        Schemas(),
        found,
        Evidence(logs=logs),
        symptoms,
        lambda other: violations(other, incident, cache),
        lambda _: [],
    )
    assert [finding.fault for finding in diagnose(snapshot)] == [shot.fault]

    assert bool(shot.edits) != bool(shot.fix_in)
    assert nearest_shots([shot], diagnose(snapshot), "\n".join(shot.evidence)) == [shot]


def test_no_shot_or_note_is_sent_for_an_error_that_it_is_not_about(cache, tmp_path):
    knowledge = Knowledge(cache, tmp_path, Schemas())
    error = "[ALERT] config : parsing [/etc/proxy.cfg:14] : unknown keyword 'balanse' in 'backend' section"
    assert (nearest_shots(SHOTS, [], error), knowledge.about(error, has_notes=True)) == ([], [])
    [note] = knowledge.about("json: cannot unmarshal number into Go struct field EnvVar.value", has_notes=True)
    assert "unmarshal" in note.title


def test_a_teams_shot_that_lacks_a_part_is_named(tmp_path):
    (tmp_path / "ours.yaml").write_text("format: 1\nfault: crashing\n")
    with pytest.raises(InputError, match=r"ours\.yaml#1 needs `problem`"):
        read_shots([tmp_path])
