"""A pull request's branch: its name, its commits, and whether they are still lads' own."""

import re
from dataclasses import dataclass

from lads._clients.git import Clone, Commit
from lads._deliver.pulls.marker import digest, subject_of
from lads._deliver.pulls.proposal import Proposal
from lads._deliver.pulls.titles import commit_title, slug

PREFIX = "lads/"
_SEAL = "Lads-Seal: "


@dataclass(frozen=True)
class Commits:
    """`edit` names the changed files' content before and after, so it changes whenever the base could conflict."""

    tip: str
    edit: str

    def are_in(self, commit: Commit) -> bool:
        return f"\nLads-Edit: {self.edit}\n" in commit.message


def branch_name(proposal: Proposal) -> str:
    first = proposal.mends[0]
    words = slug(first.target.name), slug(first.cause.fault), subject_of(proposal, first.target)[:6]
    return f"{PREFIX}{slug(proposal.place_of(first.target))}/{'-'.join(words)}"


def commits_of(proposal: Proposal, clone: Clone, base: str, author: str) -> Commits:
    """One for each cause. They hold no text from a log, since a forge acts on what a commit message says."""
    tip, edit = base, ""
    for mend in proposal.mends:
        tree = clone.tree_with(base, mend.after.patch())
        edit = digest(clone.changes(base, tree))
        facts = f"Fault: {slug(mend.cause.fault)}. Outcome: {mend.cause.outcome}."
        message = f"{commit_title(proposal, mend)}\n\n{facts}\n\nLads-Edit: {edit}\n"
        tip = clone.commit(tree, tip, f"{message}{_SEAL}{digest(tree, [tip], message)}\n", author)
    return Commits(tip, edit)


def is_untouched(commit: Commit) -> bool:
    """The seal covers content, parent and message, so an amend or a rebase shows even under lads' own name."""
    found = re.fullmatch(rf"(.*){_SEAL}(\w+)\n", commit.message, re.DOTALL)
    return found is not None and found[2] == digest(commit.tree, commit.parents, found[1])
