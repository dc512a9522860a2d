"""What diagnosis concludes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from lads._values.edits import Edit, ObjectField, Operation, Target
from lads._values.incidents import Symptom
from lads._values.objects import Ref
from lads._values.results import Violation

Strength = Literal["proven", "likely", "guess"]
"""proven: the evidence allows no other value. likely: the objects single it out, and a check must bear it out.
guess: a near name, a number out of free text or a visitor's words. A wrong one would run too, so it is only a hint.
"""

Layer = Literal["manifest", "application", "dependency", "cluster", "unknown"]


@dataclass(frozen=True)
class Leeway:
    """Other values of a candidate's field that the same evidence supports: a range of amounts, or another spelling."""

    field: ObjectField
    low: float = 0.0
    high: float = 0.0
    also: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """An edit that code offers. `origin` says where its new values come from."""

    edits: tuple[Edit, ...]
    origin: str
    strength: Strength = "likely"
    leeway: tuple[Leeway, ...] = ()

    @classmethod
    def of(cls, edits: Edit | Iterable[Edit], origin: str, strength: Strength = "likely") -> Self:
        return cls((edits,) if isinstance(edits, Edit) else tuple(edits), origin, strength)

    @classmethod
    def setting(
        cls,
        values: Mapping[ObjectField, Any],
        origin: str,
        strength: Strength = "likely",
        leeway: Sequence[Leeway] = (),
    ) -> Self:
        return cls(tuple(Edit("set", field, value) for field, value in values.items()), origin, strength, tuple(leeway))


def proven_if(condition: object, otherwise: Strength = "likely") -> Strength:
    return "proven" if condition else otherwise


def likely_if(condition: object) -> Strength:
    return "likely" if condition else "guess"


@dataclass(frozen=True)
class Suspect:
    """A place where the fault may be."""

    target: Target
    op: Operation = "set"


def suspects_of(candidates: Iterable[Candidate]) -> tuple[Suspect, ...]:
    return tuple(Suspect(edit.target, edit.op) for candidate in candidates for edit in candidate.edits)


@dataclass(frozen=True)
class Handling:
    """What to do about a finding: try the candidates, or abstain for the reason in `abstention`.

    `narrow` means that the kind of fault is known, and with it that the cure lies in the suspects.
    `needs_evidence` means that a wrong value would pass every check too (any existing key lets a pod start),
    so that only a value which a candidate vouches for is confirmed.
    """

    candidates: tuple[Candidate, ...] = ()
    abstention: str = ""
    next_steps: tuple[str, ...] = ()
    narrow: bool = True
    needs_evidence: bool = False


@dataclass(frozen=True)
class Finding:
    """One cause. `fault` is a stable code. `symptoms` and `violations` are what it explains."""

    target: Ref
    fault: str
    summary: str
    evidence: tuple[str, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    layer: Layer = "manifest"
    symptoms: tuple[Symptom, ...] = ()
    violations: tuple[Violation, ...] = ()
    affected: tuple[Ref, ...] = ()
    """The other objects that are in trouble because of the target."""
    rivals: tuple["Finding", ...] = ()
    """Other readings of the same symptom, likeliest first."""
    handling: Handling = Handling()

    def handled(self, **changes: Any) -> Self:
        """The same finding, with these fields of its handling changed."""
        return replace(self, handling=replace(self.handling, **changes))

    def offering(self, *candidates: Candidate, **changes: Any) -> Self:
        """Unless it has suspects already, they are what the candidates edit."""
        return replace(self, suspects=self.suspects or suspects_of(candidates)).handled(
            candidates=candidates, **changes
        )

    def abstaining(self, reason: str, *next_steps: str, layer: Layer) -> Self:
        return replace(self, layer=layer).handled(abstention=reason, next_steps=next_steps, candidates=())

    @property
    def is_provable(self) -> bool:
        """Whether the evidence proves a candidate of any reading."""
        readings = (self, *self.rivals)
        return any(each.strength == "proven" for reading in readings for each in reading.handling.candidates)

    @property
    def doubtful(self) -> bool:
        return not self.violations and all(symptom.doubtful for symptom in self.symptoms)
