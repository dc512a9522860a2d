"""What a reviewer reads. Text from logs, manifests and models goes through `code`, `prose` or `block`.

Code spans stop Markdown. They do not stop GitLab from reading closing keywords, nor any forge once a squash merge has
made the body a commit message. So mentions and references are also broken with a zero-width space.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from lads._clients.git import last_commit
from lads._deliver.pulls.proposal import CauseFix, PullProposal
from lads._values.objects import ABSENT
from lads._values.results import Cause, Result

# With these, a body stays under GitHub's 65,536 characters.
_CAUSES_CHARACTERS = 22_000
_DIFF_CHARACTERS = 10_000
_DETAIL_CHARACTERS = 200
_LISTED = 5
_POD = "template.spec."
_LACKED = "The trial lacked this: "
PROOFS = {
    "recovered": "In a trial it failed before this edit, and worked after it.",
    "admitted": "An API server took the edited objects and their pods. No run has shown that the workload recovers.",
    "static": "The edited sources pass the static checks. No run has shown that the workload recovers.",
    "none": "Nothing shows that this edit works.",
}
_DECIDERS = {"code": "Worked out by code", "model-choice": "Chosen by the model", "model-edit": "Written by the model"}
_ACTIVE = re.compile(
    r"(?<!\w)@(?=\w)|<(?=!-- lads:)"
    r"|(?:[#!]|\bGH-|/(?:issues|pulls?|merge_requests|work_items)/(?:incident/)?|\[issue:)(?=\d)"
    r"|\b(?:clos|fix|resolv|implement)(?=\w*:?\s+(?:issues?\s+)?[A-Z]\w+-\d)",
    re.IGNORECASE,
)
_HARMLESS = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9 ,.;()'\"/=+-]|:(?=[ \d])(?!\S*:))*")
_LONGEST_LINE = 500


def body_of(proposal: PullProposal, doubts: Sequence[str] = ()) -> str:
    """`doubts` say why it is a draft, whatever the outcome."""
    result = proposal.result
    mended = [mend.cause for mend in proposal.mends]
    causes = ["\n\n".join(_mend(proposal, mend)) for mend in proposal.mends]
    causes += [_left(cause) for cause in result.findings if cause not in mended]
    sections = [
        *(["**This is a suggestion. It is unconfirmed, partial or of high risk.**"] * (result.outcome == "suggested")),
        *(f"**This is a draft.** {prose(doubt)}" for doubt in doubts),
        *_within(causes, _CAUSES_CHARACTERS),
        "### Why this file",
        _listed([_why(proposal, file) for file in result.files]),
        "### What the cluster will get",
        block(_within(list(proposal.rendered_diff()), _DIFF_CHARACTERS) or ["No rendered object changes."], "diff"),
        _listed(list(_environments(proposal)), most=2 * _LISTED),
        "### Checks",
        _checks(result),
        *_probes(result),
        "### Proof",
        _listed(list(_proof(result)), most=2 * _LISTED),
        "### How to undo it",
        "Revert this pull request (`git revert` of its commits), and sync or apply the sources again.",
        "---",
        "Opened by lads, which never merges. Close it, and it stays closed while the broken values are unchanged. "
        "Push to the branch, or add to this text, and lads leaves that alone.",
    ]
    return "\n\n".join(sections)


def summary_of(result: Result) -> str:
    """A result by itself, for a ticket or a chat."""
    sections = [f"## lads: {result.outcome}"]
    for cause in result.findings:
        place = f" at {code(cause.location)}" if cause.location else ""
        facts = [f"**Why:** {prose(cause.origin)}"] if cause.origin not in ("", cause.summary) else []
        facts += [f"**{cause.outcome}:** {prose(cause.reason)}", *_next_steps(cause)]
        sections += [f"### {code(cause.target)}{place}", *_symptom(cause), _listed(facts)]
    if result.redacted_diff:
        sections += ["### Edit", block(result.redacted_diff.splitlines(), "diff")]
    if result.checks:
        sections += ["### Checks", _checks(result), *_probes(result)]
    if result.redacted_diff:
        done = ["The files were written."] * result.written + ["The cluster was changed."] * result.applied
        sections += ["### Proof", _listed([*_proof(result), *(done or ["Nothing was changed."])], most=2 * _LISTED)]
    else:
        sections += map(prose, result.notes)
    return "\n\n".join(sections) + "\n"


def _mend(proposal: PullProposal, mend: CauseFix) -> Iterator[str]:
    cause = mend.cause
    yield f"### Symptom of {code(cause.target)}"
    yield from _symptom(cause)
    rows = [
        f"| {code(f'{each.field.ref} {each.label.rpartition(_POD)[2]}')} | {_value(each.old)} | {_value(each.new)} |"
        for each in mend.changes[:_LISTED]
        # A whole object, or a file within one, reads better in the diff.
        if each.field.ref not in mend.whole_objects and "\n" not in f"{each.old}{each.new}"
    ]
    if rows and mend.target.kind != "File":
        yield "\n".join(["| field | old value | new value |", "| --- | --- | --- |", *rows])
    facts = [
        f"**Where the new value came from.** {_DECIDERS[cause.decided_by]}: {prose(cause.origin or cause.summary)}",
        f"**{'Confirmed' if cause.outcome == 'fixed' else 'Not confirmed'}:** {prose(cause.reason)}",
    ]
    field = mend.changes[0].field if mend.changes and mend.changes[0].old is not ABSENT else None
    place = proposal.original.locate(field.ref, field.path) if field else None
    if place and (commit := last_commit(proposal.incident.root, place)):
        facts.append(f"**Last changed in** {code(proposal.redactor.redact(commit))}")
    yield _listed([*facts, *_next_steps(cause)])


def _next_steps(cause: Cause) -> list[str]:
    return [f"**Next:** {prose(step)}" for step in cause.next_steps]


def _value(value: object) -> str:
    return "not set" if value is ABSENT else code(str(value))


def _symptom(cause: Cause) -> Iterator[str]:
    yield f"Fault {code(cause.fault)}: {prose(cause.summary)}"
    if cause.evidence:
        yield block(line for quote in cause.evidence[:_LISTED] for line in quote.splitlines()[:2])


def _left(cause: Cause) -> str:
    return "\n\n".join([f"### Not mended: {code(cause.target)}", *_symptom(cause), f"Why not: {prose(cause.reason)}"])


def _why(proposal: PullProposal, file: str) -> str:
    if file not in proposal.edited.repo_files:
        return f"{code(file)} is deleted."
    if file not in proposal.original.repo_files:
        return f"{code(file)} is new."
    if file in proposal.edited.unrendered_changes:
        return f"{code(file)} is read by nothing that lads rendered, so the diff below does not show its effect."
    if file in _sources(proposal) or not _sources(proposal):
        return f"{code(file)} holds the manifest itself."
    sources = ", ".join(map(code, _sources(proposal)[:2]))
    return f"{code(file)} is where the value takes effect: rendering {sources} with this edit gives the diff below."


def _sources(proposal: PullProposal) -> list[str]:
    refs = (change.field.ref for mend in proposal.mends for change in mend.changes)
    sources = (proposal.original.source_of(ref) or proposal.edited.source_of(ref) for ref in refs)
    return list(dict.fromkeys(filter(None, sources)))


def _environments(proposal: PullProposal) -> Iterator[str]:
    place = code(proposal.place_of(proposal.mends[0].target))
    yield f"Environment affected: {place}" + "".join(f", from {code(each)}" for each in _sources(proposal)[:3])
    others = proposal.edited.other_environments_changed()
    yield from (f"**Also changes** {code(other)}" for other in others)
    if not others:
        yield "No other environment that lads found in this repository renders differently."
    for layer in proposal.edited.unresolved_layers:
        yield f"Could not be rendered, and may change the result: {code(proposal.redactor.redact(layer))}"


def _checks(result: Result) -> str:
    rows = (
        f"| {each.name} | {each.status.replace('-', ' ')} | {prose(each.detail.partition(_LACKED)[0])} |"
        for each in result.checks
    )
    return "\n".join(["| check | status | detail |", "| --- | --- | --- |", *rows])


def _probes(result: Result) -> Iterator[str]:
    rows = [
        f"| {code(each.probe)} | {each.before.replace('-', ' ')} | {each.after.replace('-', ' ')} "
        f"| {prose(each.detail[:_DETAIL_CHARACTERS])} |"
        for each in result.probes[: 2 * _LISTED]
    ]
    if rows:
        yield "### Probes"
        yield "\n".join(["| what must hold | before | after | last answer |", "| --- | --- | --- | --- |", *rows])


def _proof(result: Result) -> Iterator[str]:
    yield f"**{result.proof}**, with {result.risk} risk. {PROOFS[result.proof]}"
    for check in result.checks:
        if lacked := check.detail.partition(_LACKED)[2]:
            yield f"{_LACKED}{prose(lacked)}"
    if result.usage.model_calls:
        yield f"Model: {code(result.usage.model or 'unnamed')}"
    yield from (f"Note: {prose(note)}" for note in result.notes)


def _listed(items: list[str], most: int = _LISTED) -> str:
    shown = [*items[:most], *([f"And {len(items) - most} more."] if len(items) > most else [])]
    return "\n".join(f"- {item}" for item in shown)


def _within(parts: list[str], characters: int) -> list[str]:
    totals = accumulate(min(len(part), characters) + 1 for part in parts)
    kept = [part for part, total in zip(parts, totals, strict=True) if total <= characters + 1]
    return kept + ["The rest is left out here. The commits hold all of it."] * (len(kept) < len(parts))


def _defused(text: str) -> str:
    """Control and direction marks go too, since they could make a line look like another."""
    visible = "".join(each for each in text if each in "\n\t" or not unicodedata.category(each).startswith("C"))
    return _ACTIVE.sub("\\g<0>\u200b", visible)


def code(text: str) -> str:
    line = _one_line(text).replace("|", "¦") or " "
    ticks = _ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def prose(text: str) -> str:
    """Plain words stay plain. Anything that could be markup makes the whole of it code."""
    line = _one_line(text)
    return line if not line or (_HARMLESS.fullmatch(line) and "www." not in line.lower()) else code(text)


def block(lines: Iterable[str], language: str = "text") -> str:
    """A line that begins with a slash would be a quick action to GitLab, or a command to a chat bot."""
    shown = (_defused(part)[:_LONGEST_LINE] for line in lines for part in line.splitlines())
    body = "\n".join(re.sub(r"^(\s*)(?=/|```|~~~)", "\\1\u200b", line) for line in shown)
    ticks = _ticks(body, 3)
    return f"{ticks}{language}\n{body}\n{ticks}"


def _one_line(text: str) -> str:
    line = " ".join(_defused(" ".join(text.split())).split())
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
