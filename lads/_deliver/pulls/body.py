"""What a reviewer reads. Everything that did not come from lads goes through `markdown`."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from lads._clients.git import last_commit
from lads._deliver.pulls.markdown import block, code, prose
from lads._deliver.pulls.proposal import Mend, Proposal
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


def body_of(proposal: Proposal, doubts: Sequence[str] = ()) -> str:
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
        facts = [
            f"**{cause.outcome}:** {prose(cause.reason)}",
            *(f"**Next:** {prose(each)}" for each in cause.next_steps),
        ]
        why = [f"**Why:** {prose(cause.origin)}"] if cause.origin not in ("", cause.summary) else []
        sections += [f"### {code(cause.target)}{place}", *_symptom(cause), _listed([*why, *facts])]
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


def _mend(proposal: Proposal, mend: Mend) -> Iterator[str]:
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
    places = (
        proposal.original.locate(each.field.ref, each.field.path) for each in mend.changes[:1] if each.old is not ABSENT
    )
    if commit := next((last_commit(proposal.incident.root, place) for place in places if place), None):
        facts.append(f"**Last changed in** {code(proposal.redactor.redact(commit))}")
    yield _listed([*facts, *(f"**Next:** {prose(step)}" for step in cause.next_steps)])


def _value(value: object) -> str:
    return "not set" if value is ABSENT else code(str(value))


def _symptom(cause: Cause) -> Iterator[str]:
    yield f"Fault {code(cause.fault)}: {prose(cause.summary)}"
    if cause.evidence:
        yield block(line for quote in cause.evidence[:_LISTED] for line in quote.splitlines()[:2])


def _left(cause: Cause) -> str:
    return "\n\n".join([f"### Not mended: {code(cause.target)}", *_symptom(cause), f"Why not: {prose(cause.reason)}"])


def _why(proposal: Proposal, file: str) -> str:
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


def _sources(proposal: Proposal) -> list[str]:
    refs = (change.field.ref for mend in proposal.mends for change in mend.changes)
    return list(
        dict.fromkeys(
            filter(None, (proposal.original.source_of(ref) or proposal.edited.source_of(ref) for ref in refs))
        )
    )


def _environments(proposal: Proposal) -> Iterator[str]:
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
