"""What the bot keeps. All of it is redacted before it is stored."""

import re

from pydantic import BaseModel, ConfigDict, Field

from lads._deliver.pulls.proposal import digest
from lads._values.objects import Ref


def fingerprint(text: str, *more: object) -> str:
    """Words with a digit are left out, since counts, times, revisions and pods' names differ from repeat to repeat."""
    return digest([word for word in text.split() if not re.search(r"\d", word)], *more)


class Alert(BaseModel):
    """Where to look, and the sender's words. With no target it stands for a namespace, and with neither for all."""

    model_config = ConfigDict(frozen=True)

    namespace: str
    target: Ref | None = None
    description: str = ""
    output: tuple[str, ...] = ()
    received: float
    is_scan: bool = False

    @property
    def key(self) -> str:
        """A repeat takes the place of the alert that is waiting."""
        words = ",".join(map(fingerprint, self.output))
        return f"{self.namespace}/{self.target or ''}/{words}{'scan' * self.is_scan}"


class Record(BaseModel):
    """One incident, by the object at its root, with what came of it last. Times are seconds since 1970.

    `outcome` is one of `lads fix`'s, or working, waiting, ignored or failed.
    `base` and `files` are the commit that an open pull request was made from, and what it edits.
    `report` is the page of its last run.
    `answered` has the time at which each of its faults, by fingerprint, was last dealt with.
    """

    root: Ref
    fault: str = ""
    summary: str = ""
    evidence: tuple[str, ...] = ()
    affected: int = 0
    outcome: str = "waiting"
    reason: str = ""
    diff: str = ""
    report: str = ""
    action: str = ""
    url: str = ""
    open_pull: int | None = None
    base: str = ""
    files: tuple[str, ...] = ()
    target: Ref | None = None
    output: tuple[str, ...] = ()
    updated: float = 0
    finished: float = 0
    answered: dict[str, float] = Field(default_factory=dict)
    attempts: int = 0
    retry_at: float = 0
