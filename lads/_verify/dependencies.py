"""What the checks work with. The entry points wire it together."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from lads._clients.cache import Cache
from lads._clients.cluster import Cluster
from lads._deliver.apply.writer import Writer
from lads._evidence.redaction.redactor import Redactor
from lads._kube.schemas import Schemas
from lads._sources.workspace import Workspace
from lads._values.edits import ObjectChange
from lads._values.incidents import Access, Observation, Probe
from lads._values.objects import Ref, Resource
from lads._values.results import Check
from lads._values.runtime import Progress
from lads._verify.policy import Rule
from lads._verify.recovery import Recovery

LastChange = Callable[[Sequence[str]], tuple[str, dict[str, str]] | None]
"""The last commit to some files, and their texts before it."""


class Admit(Protocol):
    def __call__(
        self, objects: Sequence[Resource], *, deleted: Collection[Ref] = (), definitions: Sequence[Resource] = ()
    ) -> Check: ...


class Run(Protocol):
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


@dataclass
class Applying:
    """The cluster of --apply, and what the run has done to it so far."""

    context: str
    writer: Writer
    recovery: Recovery
    new_log: Callable[[Ref], str]
    """What a workload logs from now on, once it has logged something."""
    kept: list[ObjectChange] = field(default_factory=list)
    rolled_back: list[ObjectChange] = field(default_factory=list)
    waiting: dict[str, Workspace] = field(default_factory=dict)
    """For the diff of sources whose last edits are not on the cluster yet, the sources that are."""


@dataclass(frozen=True, kw_only=True)
class Checks:
    """A part that is None was not asked for. `progress` redacts what it is given."""

    cache: Cache
    schemas: Schemas
    policy: Sequence[Rule]
    redactor: Redactor
    progress: Progress
    admit: Admit | None
    run: Run | None
    live: Cluster | None
    last_change: LastChange
    apply: Applying | None = None
    crds: tuple[Resource, ...] = ()
    """Those of --crds and of the live cluster."""
    has_repo: bool = True
    """Otherwise the live objects stand in for the files."""
    told: tuple[str, ...] = ()
    """What a person has added to the report."""
    refused: frozenset[str] = frozenset()
    """The diffs that a person has refused."""
