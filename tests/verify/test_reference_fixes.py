"""For every shipped case: a model that knows the reference fix is asked, sees its lines, can say it and is believed."""

import difflib
import json
import re

import pytest
from incidents import answer, swap
from model_server import large_model

import lads
from lads._clients.cache import bundled
from lads._evidence.incident_file import read_incident
from lads._evidence.redaction.redactor import Redactor

CASES = sorted(fixed.parent for fixed in (bundled("benchmarks") / "cases").glob("*/fixed"))


def reference(case, root):
    """Its edits, the last first, and the lines that they change."""
    for fixed in sorted(each for each in (case / "fixed").rglob("*") if each.is_file()):
        file = case / "repo" / fixed.relative_to(case / "fixed")
        name = file.relative_to(root).as_posix()
        if not file.exists():
            yield swap("", fixed.read_text(), name), []
            continue
        redactor = Redactor()
        old, new = (redactor.redact(each.read_text()).splitlines() for each in (file, fixed))
        for group in reversed(list(difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(1))):
            start, end, new_start, new_end = group[0][1], group[-1][2], group[0][3], group[-1][4]
            gone = [line for step, a, b, *_ in group if step != "equal" for line in old[a:b]]
            yield swap("\n".join(old[start:end]), "\n".join(new[new_start:new_end]), name, line=start + 1), gone


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_reference_fix_is_asked_for_shown_and_accepted(case):
    edits, lines = zip(*reference(case, read_incident(case / "incident.json").root), strict=True)

    def reply(request):
        return answer(*with_placeholders_of(request["messages"][-1]["content"], edits))

    with large_model([reply]) as server:
        options = {"verify": "static", "no_candidates": True, "max_attempts": 1}
        result = lads.fix(case / "incident.json", base_url=server.url, **options)
    [request] = server.requests
    brief = numberless(request["messages"][-1]["content"])
    assert [line for gone in lines for line in gone if numberless(line) not in brief] == []
    assert result.outcome in ("fixed", "suggested"), result.attempts[-1].feedback
    must_be_replaced = any(step.startswith("Replace the live") for step in result.findings[0].next_steps)
    is_for_a_person = must_be_replaced or "in the clear" in result.findings[0].reason
    assert result.risk != "high" or is_for_a_person, result.findings[0].reason


def numberless(text):
    return re.sub(r"<secret-\d+>", "<secret>", text)


def with_placeholders_of(brief, edits):
    """The run numbers its placeholders in another order."""
    shown = {numberless(line): line for line in brief.splitlines()}
    for edit in edits:
        text = json.dumps(edit)
        for line in (line for line in edit["search"].splitlines() if "<secret-" in line):
            pairs = zip(*(re.findall(r"<secret-\d+>", each) for each in (line, shown[numberless(line)])), strict=True)
            text = re.sub(r"<secret-\d+>", lambda found, known=dict(pairs): known.get(found[0], found[0]), text)
        yield json.loads(text)
