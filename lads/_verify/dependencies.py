"""What the checks work with. The entry points wire it together."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from lads._clients.cache import Cache
from lads._clients.cluster import Cluster
from lads._evidence.redaction.redactor import Redactor
from lads._kube.schemas import Schemas
from lads._values.incidents import Access, Observation, Probe
from lads._values.objects import Ref, Resource
from lads._values.results import Check
from lads._values.runtime import Progress
from lads._verify.policy import PolicyRule

if TYPE_CHECKING:  # it would load all of the trial
    from lads._verify.recovery import ApplySession

LastChange = Callable[[Sequence[str]], tuple[str, dict[str, str]] | None]
"""The last commit to some files, and their texts before it."""


class Admit(Protocol):
    def __call__(
        self, objects: Sequence[Resource], *, deleted: Collection[Ref] = (), definitions: Sequence[Resource] = ()
    ) -> Check: ...


class RunTrial(Protocol):
    def __call__(
        self,
        objects: Sequence[Resource],
        focus: Sequence[Ref],
        access: Sequence[Access] = (),
        probes: Sequence[Probe] = (),
        *,
        baseline: bool = False,
        deleted: Collection[Ref] = (),
    ) -> Observation: ...


@dataclass(frozen=True, kw_only=True)
class Checks:
    """A part that is None was not asked for. `progress` redacts what it is given."""

    cache: Cache
    schemas: Schemas
    policy: Sequence[PolicyRule]
    redactor: Redactor
    progress: Progress
    admit: Admit | None
    run: RunTrial | None
    live: Cluster | None
    last_change: LastChange
    apply: "ApplySession | None" = None
    crds: tuple[Resource, ...] = ()
    """Those of --crds and of the live cluster."""
    has_repo: bool = True
    """Otherwise the live objects stand in for the files."""
    told: tuple[str, ...] = ()
    """What a person has added to the report."""
    refused: frozenset[str] = frozenset()
    """The diffs that a person has refused."""
