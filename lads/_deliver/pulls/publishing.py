"""Opens, updates or withdraws a pull request, or says why not.

Each step can be made again after a kill: all that was done before is read back from the forge and from the branch.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lads._clients.forges import Forge
from lads._clients.git import Clone, Commit
from lads._deliver.pulls.branches import PREFIX, Commits, is_untouched
from lads._deliver.pulls.marker import Marker, digest, is_live, marker_in, subject_of, surroundings_of
from lads._deliver.pulls.proposal import Proposal
from lads._deliver.pulls.rules import Rules
from lads._values.results import Action, Pull, PullReport, Wording

_WITHDRAWN = " - autoclosed"


@dataclass(frozen=True)
class Offer:
    branch: str
    base: str
    commits: Commits
    wording: Wording
    marker: Marker


def open_pulls(forge: Forge) -> list[Pull]:
    return [pull for pull in forge.pulls(only_open=True) if pull.branch.startswith(PREFIX)]


def publish(
    offer: Offer, proposal: Proposal, forge: Forge, clone: Clone, rules: Rules, opened: Sequence[Pull]
) -> PullReport:
    pull = next((each for each in opened if each.branch == offer.branch), None) or _twin(offer.marker, opened)
    branch = pull.branch if pull else offer.branch
    if pull is None and (declined := _declined(forge, branch, proposal)):
        return _report("declined", declined, "a person closed it, and the broken values are unchanged")
    tip = clone.tip(branch)
    if tip and not is_untouched(tip):
        reason = f"a person has changed the branch {branch}. Delete it to let lads start again"
        return _report("taken-over", pull, reason) if pull else PullReport("taken-over", reason, branch=branch)
    if pull is None and (limit := rules.limiting(forge, opened)):
        return PullReport("limited", limit, branch=branch)

    must_push = not (pull and tip and offer.commits.are_in(tip))
    if must_push:
        clone.push(branch, offer.commits.tip, tip)
    if pull is None:
        wording = replace(offer.wording, body=offer.marker.added_to(offer.wording.body))
        return _report("opened", forge.create(branch, offer.base, wording))
    wording = _reworded(pull, offer, tip)
    if wording == pull.wording:
        return _report("updated" if must_push else "unchanged", pull)
    return _report("updated", forge.update(pull, wording))


def withdraw_stale(proposal: Proposal, forge: Forge, clone: Clone, opened: Sequence[Pull]) -> list[PullReport]:
    reports = []
    for pull in opened:
        marker = marker_in(pull)
        if not (marker and (reason := _staleness(marker, proposal))):
            continue
        tip = clone.tip(pull.branch)
        if tip and not is_untouched(tip):
            continue
        body = marker.model_copy(update={"withdrawn": True}).added_to(
            f"**Closed by lads: {reason}.**\n\n{pull.wording.body}"
        )
        closed = forge.update(pull, replace(pull.wording, title=pull.wording.title + _WITHDRAWN, body=body), close=True)
        if tip:
            clone.push(pull.branch, None, tip)
        reports.append(_report("withdrawn", closed, reason))
    return reports


def _reworded(pull: Pull, offer: Offer, tip: Commit | None) -> Wording:
    """What a person has written, or has set by marking it ready or holding it back, stays."""
    known, old, new = marker_in(pull), pull.wording, offer.wording
    is_own_title = (known and known.title == digest(old.title)) or (tip and tip.message.startswith(f"{old.title}\n"))
    return Wording(
        new.title if is_own_title else old.title,
        offer.marker.written_into(old.body, new.body, known),
        old.draft if known and known.draft == new.draft else new.draft,
    )


def _twin(marker: Marker, opened: Sequence[Pull]) -> Pull | None:
    """One broken value can show as two faults, such as a pod that is not Ready and is then killed."""
    for pull in opened:
        if (
            (other := marker_in(pull))
            and other.subject == marker.subject
            and other.broken.keys() & marker.broken.keys()
        ):
            return pull
    return None


def _declined(forge: Forge, branch: str, proposal: Proposal) -> Pull | None:
    """If a person has taken the marker out too, nothing says that the values have changed."""
    for pull in forge.pulls(branch=branch):
        marker = marker_in(pull)
        if pull.state == "closed" and (
            not marker or (not marker.withdrawn and marker.is_still_broken(proposal.original))
        ):
            return pull
    return None


def _staleness(marker: Marker, proposal: Proposal) -> str:
    """A workload that is well for the moment is not enough: something must have changed in Git."""
    target, sources = marker.target, proposal.original
    is_here = target.name in sources.files if target.kind == "File" else bool(sources.source_of(target))
    is_examined = not proposal.incident.reported or {target, marker.reported} & {
        *proposal.incident.reported,
        *dict(proposal.steps),
    }
    if not (is_here and is_examined and marker.subject == subject_of(proposal, target)):
        return ""
    if not marker.is_still_broken(sources):
        return "the values that it would mend have been changed on the base branch"
    is_well = proposal.result.outcome == "healthy" and (is_live(proposal, target) or not marker.was_live)
    if is_well and marker.surroundings != surroundings_of(sources, target):
        return "the fault is gone, after another change on the base branch"
    return ""


def _report(action: Action, pull: Pull, reason: str = "") -> PullReport:
    return PullReport(action, reason, pull.url, pull.number, pull.branch, draft=pull.wording.draft)
