"""The arms: each is lads with some of its parts switched off."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from lads._api.settings import Settings
from lads._values.errors import InputError
from lads._values.runtime import Techniques

Tier = Literal["precise", "symptoms", "vague"]


@dataclass(frozen=True)
class Arm:
    """`plain` is the baseline, which is not lads at all. `report` replaces the reporter's own words."""

    name: str
    techniques: Techniques = field(default_factory=Techniques)
    model: bool = True
    candidates: bool = True
    attempts: int | None = None
    report: Tier | None = None
    plain: bool = False

    def applied_to(self, settings: Settings) -> Settings:
        changes = {"no_model": not self.model, "no_candidates": not self.candidates}
        return settings.model_copy(update={**changes, "max_attempts": self.attempts or settings.max_attempts})


def _unaided(name: str, techniques: Techniques, attempts: int | None = None) -> Arm:
    """Code's candidates would mend most faults before the model is asked, and hide what a technique is worth."""
    return Arm(name, techniques, candidates=False, attempts=attempts)


_ALL = Techniques()
_BARE = Techniques(docs=False, shots=False, reasoning=False, feedback=False, probing=False)

FAMILIES: dict[str, tuple[Arm, ...]] = {
    "baselines": (Arm("lads"), Arm("no-model", model=False), _unaided("no-candidates", _ALL), Arm("plain", plain=True)),
    "paper": (
        _unaided("instructions", _BARE, 1),
        _unaided("rag", replace(_BARE, docs=True), 1),
        _unaided("few-shot", replace(_BARE, shots=True), 1),
        _unaided("chain-of-thought", replace(_BARE, reasoning=True), 1),
        _unaided("feedback", replace(_BARE, feedback=True)),
        _unaided("all", replace(_ALL, probing=False)),
    ),
    "microremed": (
        Arm("one-shot", replace(_ALL, feedback=False, probing=False), attempts=1),
        _unaided("sologen", replace(_ALL, feedback=False, probing=False), 1),
        *(_unaided(f"thinkremed-{retries}", _ALL, retries + 1) for retries in range(4)),
    ),
    "context": (
        _unaided("docs-only", replace(_ALL, neighbours=False)),
        _unaided("repo-only", replace(_ALL, docs=False)),
        _unaided("docs-and-repo", _ALL),
    ),
    "reports": (Arm("precise", report="precise"), Arm("symptoms", report="symptoms"), Arm("vague", report="vague")),
}
ARMS = {arm.name: arm for family in FAMILIES.values() for arm in family}


def arms_named(names: Sequence[str]) -> list[Arm]:
    """A name is an arm, a family, or `every`. Several may be joined with commas."""
    known = {**{name: (arm,) for name, arm in ARMS.items()}, **FAMILIES, "every": tuple(ARMS.values())}
    wanted = [part.strip().lower() for name in names for part in name.split(",") if part.strip()]
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"--arm: there is no arm called {unknown[0]!r}. Name any of: {', '.join(known)}")
    return list(dict.fromkeys(arm for name in wanted for arm in known[name]))
