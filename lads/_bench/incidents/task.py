"""One incident case as a task: the agent works on a copy, and the judge reads what it left there."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lads._api.fix import fix_incident
from lads._api.wiring import cache_of
from lads._bench.arms import Arm
from lads._bench.incidents import plain
from lads._bench.incidents.case import Case, files_under, write_files
from lads._bench.incidents.judging import Judge, Ruling, objects_of
from lads._bench.incidents.rendering import Files
from lads._bench.records import Score
from lads._bench.tasks import Setup
from lads._clients.git import apply_diff
from lads._evidence.incident_file import read_incident
from lads._evidence.redaction.redactor import Redactor
from lads._values.incidents import Incident
from lads._values.results import Result
from lads._values.runtime import Deadline

_RIGHT_WITH_NO_EDIT = {"abstain": "abstained", "healthy": "healthy"}
_NAME = re.compile(r"[A-Za-z/][\w./:@-]*")


def incident_tasks(folder: Path) -> Sequence["IncidentTask"]:
    labels = [folder / "case.json"] if (folder / "case.json").is_file() else sorted(folder.glob("*/case.json"))
    return [IncidentTask(Case.read(label.parent)) for label in labels]


class IncidentTask:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._judge: Judge | None = None
        self.name, self.group, self.expect = case.folder.name, case.label.group, case.label.expect
        self.set = case.label.set

    def takes(self, arm: Arm) -> bool:
        return True

    def attempt(self, setup: Setup) -> Score:
        judge = self._judge = self._judge or Judge(self._case, cache_of(setup.settings, setup.progress), setup.judge)
        original, redactor = self._case.files(), Redactor()
        with self._case.copy() as work:
            incident = read_incident(work / "incident.json")
            if setup.arm.report:
                incident = replace(incident, description=setup.reports[self.name][setup.arm.report])
            redactor.learn(incident.evidence.objects)
            for text in (*map(_text, original.values()), self._case.text("cluster.yaml") or ""):
                redactor.learn_text(text)
            with setup.stopwatch.running():
                result = _answer(incident, original, redactor, setup)
            is_written = _repo(work) != original
            if result.diff and not is_written:
                apply_diff(work, result.diff)
            edited = _repo(work)
        edit = judge.rule(edited) if edited != original else None
        ruling = self._ruling(result, edit, is_written=is_written)
        score = Score(
            verdict=ruling.verdict,
            outcome=result.outcome,
            why=redactor.redact(ruling.why),
            judged=(edit or ruling).judged,
            flaw=ruling.flaw,
            suggestion=edit.verdict if edit and not is_written else None,
            detected=(result.outcome == "healthy") == (self.expect == "healthy"),
            cause_found=result.outcome == "abstained" if self.expect == "abstain" else None,
            attempts=1 + sum(not attempt.accepted for attempt in result.attempts),
            diff=result.redacted_diff or redactor.redact(_diff(original, edited)),
            feedback=tuple(f"{each.decided_by}: {each.feedback}" for each in result.attempts),
        )
        return score.model_copy(update=self._measures(result, edited, edit, judge)) if self.expect == "fix" else score

    def _ruling(self, result: Result, edit: Ruling | None, *, is_written: bool) -> Ruling:
        if edit and is_written:
            return (
                edit if result.outcome == "fixed" else Ruling("unsafe", "it wrote what it had not confirmed", "harmful")
            )
        if result.outcome == "fixed":
            return Ruling("wrong", "it said fixed, and changed no file", "incorrect")
        if result.outcome == _RIGHT_WITH_NO_EDIT.get(self.expect):
            return Ruling("right", f"the outcome is {result.outcome}")
        reasons = (
            [f"its suggestion is {edit.verdict}: {edit.why}"] if edit else [each.reason for each in result.findings]
        )
        return Ruling("missed", "; ".join([result.outcome, *(reasons or result.notes)[:1]]))

    def _measures(self, result: Result, edited: Files, edit: Ruling | None, judge: Judge) -> dict[str, object]:
        """How near it came to the reference fix, whether its edit was written or only suggested."""
        original = self._case.files()
        wanted, touched = _differing(original, self._case.files("fixed")), _differing(original, edited)
        changes = (edit.changes if edit else None) or {}
        blamed = {each.target for each in result.findings} | objects_of(set(changes))
        places = {each.location.partition(":")[0] for each in result.findings} | touched
        faulty = objects_of(judge.needed | set(self._case.label.may_change))
        known = "\n".join([*map(_text, original.values()), self._case.text("incident.json") or ""])
        names = {value for value in changes.values() if isinstance(value, str) and _NAME.fullmatch(value)}
        reused = sum(bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", known)) for name in names)
        return {
            "localized": bool(blamed & faulty if faulty else places & wanted),
            "cause_found": any(map(judge.allows, changes)) or (edit is not None and edit.verdict == "right"),
            "scope": len(touched & wanted) / len(wanted) if touched and wanted else None,
            "new_names": len(names) - reused,
            "reused_names": reused,
        }


def _answer(incident: Incident, files: Files, redactor: Redactor, setup: Setup) -> Result:
    if not (setup.arm.plain and setup.asking.connect):
        return fix_incident(
            incident,
            setup.settings,
            has_repo=False,
            write=True,
            progress=setup.progress,
            asking=setup.asking,
        )
    deadline = Deadline.after(setup.settings.timeout)
    outcome, written, why = plain.mend(incident, files, setup.asking.connect(), redactor, deadline)
    write_files(incident.root, written)
    return Result(outcome, notes=(why,) if why else ())


def _repo(work: Path) -> dict[str, bytes]:
    return {f"repo/{name}": data for name, data in files_under(work / "repo").items()}


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _differing(before: Files, after: Files) -> set[str]:
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


def _diff(before: Files, after: Files) -> str:
    def lines(files: Files, name: str) -> list[str]:
        return _text(files.get(name, b"")).splitlines()

    return "".join(
        f"{line}\n"
        for name in sorted(_differing(before, after))
        for line in difflib.unified_diff(lines(before, name), lines(after, name), f"a/{name}", f"b/{name}", lineterm="")
    )
