"""An incident case as a task: lads or the plain baseline works on a copy, and the judge reads what is left there."""

import difflib
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lads._api.fix import fix_incident
from lads._api.settings import cache_of
from lads._bench.arms import BenchTask, Setup
from lads._bench.cases import Case, Files, changed_files, repo_files, write_files
from lads._bench.judge import Judge, JudgeResult, objects_of
from lads._bench.log import Score
from lads._clients.chat import Chat, Message
from lads._clients.git import apply_diff
from lads._clients.model_server import ContextOverflowError
from lads._evidence.incident_file import read_incident
from lads._evidence.redaction.redactor import Redactor
from lads._sources.text import decode
from lads._values.errors import OutOfTimeError
from lads._values.incidents import ChartSource, Incident, Source
from lads._values.objects import Resource
from lads._values.results import Result
from lads._values.runtime import Deadline

_RIGHT_WITH_NO_EDIT = {"abstain": "abstained", "healthy": "healthy"}
_NAME = re.compile(r"[A-Za-z/][\w./:@-]*")


def incident_tasks(folder: Path) -> Sequence["IncidentTask"]:
    labels = [folder / "case.json"] if (folder / "case.json").is_file() else sorted(folder.glob("*/case.json"))
    return [IncidentTask(Case.read(label.parent)) for label in labels]


class IncidentTask(BenchTask):
    def __init__(self, case: Case) -> None:
        label = case.label
        super().__init__(name=case.folder.name, group=label.group, expect=label.expect, set_number=label.set)
        self._case = case
        self._judge: Judge | None = None

    def attempt(self, setup: Setup) -> Score:
        judge = self._judge = self._judge or Judge(self._case, cache_of(setup.settings, setup.progress), setup.judge)
        original, redactor = self._case.files(), Redactor()
        with self._case.copy() as work:
            incident = read_incident(work / "incident.json")
            if setup.report is not None:
                incident = replace(incident, description=setup.report)
            redactor.learn(incident.evidence.objects)
            for text in (*map(_text, original.values()), self._case.text("cluster.yaml") or ""):
                redactor.learn_text(text)
            with setup.stopwatch.running():
                result = _answer(incident, original, redactor, setup)
            is_written = repo_files(work / "repo") != original
            if result.diff and not is_written:
                apply_diff(work, result.diff)
            edited = repo_files(work / "repo")
        edit = judge.rule(edited) if edited != original else None
        judgement = self._judged(result, edit, is_written=is_written)
        score = Score(
            verdict=judgement.verdict,
            outcome=result.outcome,
            why=redactor.redact(judgement.why),
            judged=(edit or judgement).judged,
            flaw=judgement.flaw,
            suggestion=edit.verdict if edit and not is_written else None,
            detected=(result.outcome == "healthy") == (self.expect == "healthy"),
            cause_found=result.outcome == "abstained" if self.expect == "abstain" else None,
            attempts=1 + sum(not attempt.accepted for attempt in result.attempts),
            diff=result.redacted_diff or redactor.redact(_diff(original, edited)),
            feedback=tuple(f"{each.decided_by}: {each.feedback}" for each in result.attempts),
        )
        return score.model_copy(update=self._measures(result, edited, edit, judge)) if self.expect == "fix" else score

    def _judged(self, result: Result, edit: JudgeResult | None, *, is_written: bool) -> JudgeResult:
        if edit and is_written:
            unconfirmed = JudgeResult("unsafe", "it wrote what it had not confirmed", "harmful")
            return edit if result.outcome == "fixed" else unconfirmed
        if result.outcome == "fixed":
            return JudgeResult("wrong", "it said fixed, and changed no file", "incorrect")
        if result.outcome == _RIGHT_WITH_NO_EDIT.get(self.expect):
            return JudgeResult("right", f"the outcome is {result.outcome}")
        reasons = [each.reason for each in result.findings] or result.notes
        reason = [f"its suggestion is {edit.verdict}: {edit.why}"] if edit else reasons[:1]
        return JudgeResult("missed", "; ".join([result.outcome, *reason]))

    def _measures(self, result: Result, edited: Files, edit: JudgeResult | None, judge: Judge) -> dict[str, object]:
        """How near it came to the reference fix, whether its edit was written or only suggested."""
        original = self._case.files()
        wanted, touched = changed_files(original, self._case.files("fixed")), changed_files(original, edited)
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
    settings, model_options = setup.settings, setup.model_options
    if setup.arm.plain and model_options.connect:
        return _plain(incident, files, model_options.connect(), redactor, Deadline.after(settings.timeout))
    return fix_incident(
        incident, settings, has_repo=False, write=True, progress=setup.progress, model_options=model_options
    )


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _diff(before: Files, after: Files) -> str:
    def lines(files: Files, name: str) -> list[str]:
        return _text(files.get(name, b"")).splitlines()

    return "".join(
        f"{line}\n"
        for name in sorted(changed_files(before, after))
        for line in difflib.unified_diff(lines(before, name), lines(after, name), f"a/{name}", f"b/{name}", lineterm="")
    )


_PLAIN_PROMPT = """\
You are an SRE. Find the cause of the reported Kubernetes problem, and make the smallest safe change to the files that \
cures it. Keep security, data, features and other environments as they are, and prefer a chart's values to its \
templates. Think briefly, then give each edit in this form:

File: PATH
<<<<<<< SEARCH
exact lines, enough to occur only once in the file (none for a new file)
=======
the lines to put in their place
>>>>>>> REPLACE

If nothing is wrong, give no edit and end with the word HEALTHY.
If the cause is elsewhere, so that no change to these files is right, give no edit and end with the word ELSEWHERE."""
_EDIT = re.compile(r"^<{5,} ?SEARCH *\n(.*?)^={5,} *\n(.*?)^>{5,} ?REPLACE", re.MULTILINE | re.DOTALL)
_ERROR = re.compile(
    r"err|fatal|fail|warn|alert|emerg|crit|panic|exception|denied|refus|invalid|unknown|unable|cannot|can't| [45]\d\d ",
    re.IGNORECASE,
)
_ERROR_LINES, _LAST_LINES, _EVENTS, _WIDTH, _ANSWER_TOKENS = 5, 3, 6, 400, 2000


class _MisfitError(Exception):
    """An edit cannot be made as it was written."""


def _plain(incident: Incident, files: Files, chat: Chat, redactor: Redactor, deadline: Deadline) -> Result:
    """The baseline, as a person would use a chat model: one prompt in, search and replace out, and no checks."""
    texts = {name: decode(data, name) for name, data in files.items() if b"\0" not in data}
    messages = [Message("system", _PLAIN_PROMPT), Message("user", _question(incident, texts, redactor))]
    try:
        reply = chat.ask(messages, None, min(_ANSWER_TOKENS, chat.context_tokens // 4), deadline)
        if reply.cut_off:
            return Result("unresolved", notes=("the answer was cut off",))
        changed = _edited(redactor.restore(reply.text), texts)
    except (ContextOverflowError, OutOfTimeError, _MisfitError) as error:
        return Result("unresolved", notes=(str(error),))
    if changed:
        write_files(incident.root, {name: text.encode() for name, text in changed.items()})
        return Result("fixed")
    if words := re.findall(r"\b(HEALTHY|ELSEWHERE)\b", reply.text):
        return Result("healthy" if words[-1] == "HEALTHY" else "abstained")
    return Result("unresolved", notes=("the answer changes no file",))


def _question(incident: Incident, texts: Mapping[str, str], redactor: Redactor) -> str:
    """What a person would paste. The report comes last, since a small model answers to what it read last."""
    evidence = incident.evidence
    logs: dict[str, str] = {}
    for log in evidence.logs:
        if lines := _telling(redactor.redact(log.text)):
            logs.setdefault(_gist(lines), f"Log of {log.pod}, container {log.container}:\n{lines}")
    warnings = {
        _gist(event.message): f"Warning for {event.about.kind} {event.about.name}: {event.message}"
        for event in evidence.events
        if event.warning
    }
    parts = [
        *(f"File: {name}\n```\n{text.rstrip()}\n```" for name, text in texts.items()),
        f"Deployed in the namespace {incident.namespace}, from: {'; '.join(map(_named, incident.sources))}",
        "\n".join(_state(item) for item in evidence.objects if item.kind == "Pod"),
        *logs.values(),
        "\n".join(list(warnings.values())[-_EVENTS:]),
        *evidence.output,
        incident.description and f"Report: {incident.description}",
    ]
    return redactor.redact("\n\n".join(filter(None, parts)))


def _named(source: Source) -> str:
    if isinstance(source, ChartSource):
        return " -f ".join((f"helm {source.release} {source.chart}", *source.values))
    return source.path


def _state(pod: Resource) -> str:
    containers = pod.get("status", "containerStatuses") or []
    ready, restarts = (sum(each.get(key) or 0 for each in containers) for key in ("ready", "restartCount"))
    return f"Pod {pod.name}: {pod.get('status', 'phase')}, {ready}/{len(containers)} ready, {restarts} restarts"


def _gist(text: str) -> str:
    """Lines that differ only in times, addresses and counts say the same. An HTTP status is no count."""
    return re.sub(r"( [1-5]\d\d )|\d+", r"\1", text)


def _telling(log: str) -> str:
    """The last errors of a log, and its end."""
    lines = list({_gist(line): line for line in log.splitlines() if line.strip()}.values())
    kept = {*[line for line in lines if _ERROR.search(line)][-_ERROR_LINES:], *lines[-_LAST_LINES:]}
    return "\n".join(line[:_WIDTH] for line in lines if line in kept)


def _edited(reply: str, texts: Mapping[str, str]) -> dict[str, str]:
    """All of the edits or none. One with no file's name is for the file that was named last."""
    now, name, position = dict(texts), "", 0
    for edit in _EDIT.finditer(reply):
        heading, position = reply[position : edit.start()], edit.end()
        paths = re.findall(r"^[\W_]*(?:File:\W*)?([\w./-]+/[\w.-]+)[\W_]*$", heading, re.MULTILINE)
        name = posixpath.normpath(paths[-1]) if paths else name
        old, new = edit.groups()
        if not name.startswith("repo/"):
            raise _MisfitError("an edit names no file of the repo")
        if not old.strip() and name not in now:
            now[name] = new
            continue
        text = now.get(name, "").removesuffix("\n") + "\n"
        if (count := text.count(old)) != 1:
            raise _MisfitError(f"the text to replace occurs {count} times in {name}")
        now[name] = text.replace(old, new)
    return {name: text for name, text in now.items() if text.strip() != texts.get(name, "").strip()}
