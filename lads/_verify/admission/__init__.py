"""The API check: would a real API server take these objects, and would their pods be admitted and placed?"""

from collections.abc import Collection, Sequence

from lads._clients.cluster import Cluster
from lads._values.incidents import Evidence
from lads._values.objects import Json, Ref, Resource
from lads._values.results import Check
from lads._values.runtime import Deadline
from lads._verify.admission.dry_runs import dry_run
from lads._verify.admission.embedded import apply
from lads._verify.admission.submission import Submission
from lads._verify.replay.scratch import Leases, replayable_labels
from lads._verify.replay.surroundings import Surroundings

_NAME = "api"


def admit(
    cluster: Cluster,
    objects: Sequence[Resource],
    evidence: Evidence,
    *,
    own_cluster: bool,
    deadline: Deadline,
    deleted: Collection[Ref] = (),
    definitions: Sequence[Resource] = (),
) -> Check:
    """Nothing carries over to the next call. Calls on an own cluster must not overlap, as they share its nodes.

    `deleted` are the objects that an edit took out of the sources. An own cluster takes the CRDs among `definitions`.
    """
    if not objects:
        return Check(_NAME, "not-run", "there are no objects to apply")
    surroundings = Surroundings(objects, evidence, deleted)
    neighbouring = {root.namespace for root in surroundings.running_pods()} if own_cluster else set()
    labels: dict[str, Json] = {name: {} for name in sorted(neighbouring)} | {
        name: replayable_labels(surroundings.namespace_labels(name), only_pod_security=not own_cluster)
        for name in surroundings.namespaces
    }
    with Leases(cluster).scratch(labels) as scratch:
        submission = Submission(cluster, scratch, surroundings, deadline)
        if own_cluster:
            apply(submission, definitions)
        else:
            dry_run(submission)
    return _verdict(submission, "the embedded control plane" if own_cluster else f"a dry run on '{cluster.context}'")


def _verdict(submission: Submission, judge: str) -> Check:
    checked = len(submission.surroundings.sources) - len(submission.unchecked)
    remarks = [f"{ref} was not checked: {reason}" for ref, reason in submission.unchecked.items()]
    remarks += dict.fromkeys((*submission.doubts, *submission.notes))
    if submission.violations:
        first, more = submission.violations[0], len(submission.violations) - 1
        summary = f"{first.ref}: {first.message}" + (f" (and {more} more)" if more else "")
        return Check(_NAME, "failed", "; ".join((summary, *remarks)), tuple(submission.violations))
    if not checked or submission.doubts:
        return Check(_NAME, "not-run", "; ".join(remarks))
    summary = f"{judge} took {_counted(checked, 'object')} and {_counted(submission.pods, 'pod')}"
    return Check(_NAME, "passed", "; ".join((summary, *remarks)))


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
