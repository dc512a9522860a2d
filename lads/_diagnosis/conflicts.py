"""Two fields of which the API takes only one. Helm and Kustomize merge maps, so a new one does not replace the old."""

import posixpath
from dataclasses import replace

from lads._diagnosis.forms import superfluous_field
from lads._diagnosis.scene import Scene
from lads._values.checks import Violation
from lads._values.edits import Edit, ObjectField
from lads._values.findings import Candidate, Finding, Suspect
from lads._values.objects import Resource
from lads._values.paths import starts_with


def conflicting_fields(scene: Scene, item: Resource, violation: Violation, finding: Finding) -> Finding:
    if not violation.allowed:
        return superfluous_field(scene, item, violation, finding)
    pair = [ObjectField(item.ref, (*violation.path[:-1], key)) for key in violation.allowed]
    older = [each for each in pair if not _is_laid_on_top(scene, each)]
    live = scene.graph.live.get(item.ref)
    if len(older) != 1 and live:
        older = [each for each in pair if live.get(*each.path) is not None]
    suspects = tuple(Suspect(each, "remove") for each in pair)
    if len(older) != 1:
        return replace(finding, suspects=suspects, needs_evidence=True)
    origin = f"{older[0].path[-1]} is the earlier of the two, which the other was to replace"
    candidate = Candidate((Edit("remove", older[0]),), origin, "proven")
    return replace(finding, suspects=suspects, candidates=(candidate,), needs_evidence=True)


def _is_laid_on_top(scene: Scene, field: ObjectField) -> bool:
    """Whether a patch, or a values file other than the chart's own, sets it."""
    workspace = scene.workspace
    if any(each.ref == field.ref and starts_with(each.path, field.path) for each in workspace.overrides()):
        return True
    place = workspace.locate(field.ref, field.path)
    name = posixpath.basename(place.file) if place else ""
    is_values = bool(place and place.file in workspace.files and "apiVersion:" not in workspace.text(place.file))
    return is_values and name != "values.yaml"
