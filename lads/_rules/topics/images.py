"""Images that cannot be pulled. A tag is only ever taken from somewhere that it is known, never made up."""

import re
from collections.abc import Iterator

from lads._kube.names import is_slip
from lads._kube.pods import containers, spec_path, split_image
from lads._rules.history import change_of
from lads._rules.registry import explains
from lads._rules.snapshot import Failure
from lads._values.findings import Candidate, Finding, Suspect, likely_if, proven_if

_REFUSED = re.compile(r"unauthorized|authentication required|no basic auth|denied|\b40[13]\b", re.IGNORECASE)
_REGISTRY_TROUBLE = re.compile(r"toomanyrequests|i/o timeout|x509|\b50[023]\b|connection refused", re.IGNORECASE)


@explains("image-pull")
def image_pull(failure: Failure) -> Iterator[Finding]:
    container, detail = failure.container, failure.symptom.detail
    if container.get("imagePullPolicy") == "Never":
        origin = "the node does not hold the image, so it has to be pulled"
        candidate = Candidate.setting({container.field("imagePullPolicy"): "IfNotPresent"}, origin)
        yield failure.finding(
            "pull-policy", f"{container.image} is not on the node, and may not be pulled", [candidate]
        )
        return
    candidates = list(_pull_secrets(failure))[:1] if _REFUSED.search(detail) else []
    candidates += [] if _REGISTRY_TROUBLE.search(detail) else [*_own_images(failure), *_neighbours_images(failure)]
    summary, facts = f"the image {container.image} cannot be pulled", (candidate.origin for candidate in candidates)
    suspects = [
        Suspect(container.field("image")),
        *(Suspect(edit.target) for each in candidates for edit in each.edits),
    ]
    finding = failure.finding("image-pull", summary, candidates, facts=facts, suspects=suspects, needs_evidence=True)
    reason = "no revision or workload here shows a working image, and a tag is never guessed"
    steps = (f"Ask the registry which tags {split_image(container.image)[0]} has.", failure.command("describe"))
    yield finding if candidates else finding.abstaining(reason, *steps, layer="dependency")


def _own_images(failure: Failure) -> Iterator[Candidate]:
    image, field = failure.container.image, failure.container.field("image")
    repository, tag = split_image(image)
    if (tidy := repository.lower() + image.strip()[len(repository) :]) != image:
        yield Candidate.setting({field: tidy}, "an image's name is in lower case, with no spaces round it", "proven")
    if change := change_of(failure.graph, failure.workload, field):
        old_repository, old_tag = split_image(str(change.old))
        # When name and tag both changed, the new tag was meant, and the slip is in the name.
        if old_repository != repository and tag not in ("", old_tag):
            yield Candidate.setting({field: f"{old_repository}:{tag}"}, change.fact)
        yield change.rollback


def _neighbours_images(failure: Failure) -> Iterator[Candidate]:
    container = failure.container
    field, (repository, tag) = container.field("image"), split_image(container.image)
    neighbours = (*containers(failure.workload), *failure.snapshot.siblings(container))
    for image, user in {each.image: each for each in neighbours if each.image != container.image}.items():
        other_repository, other_tag = split_image(image)
        fact = f"{user.workload.ref} uses {image}"
        if other_repository == repository and other_tag:
            yield Candidate.setting({field: image}, fact, proven_if(tag.lstrip("v") == other_tag.lstrip("v"), "guess"))
        elif user.program == container.program or is_slip(repository, other_repository):
            strength = likely_if(user.program == container.program and tag == other_tag)
            yield Candidate.setting({field: f"{other_repository}:{tag}" if tag else image}, fact, strength)


def _pull_secrets(failure: Failure) -> Iterator[Candidate]:
    field, registry = failure.pod_field("imagePullSecrets"), failure.container.image.split("/")[0]
    for other in failure.snapshot.siblings(failure.container):
        secrets = other.workload.get(*spec_path(other.workload), "imagePullSecrets")
        if other.image.split("/")[0] == registry and secrets not in (None, failure.value(field)):
            yield Candidate.setting({field: secrets}, f"{other.workload.ref} pulls from {registry} with this Secret")
