"""The checks that need no cluster, with each violation placed in the user's files."""

from collections.abc import Iterator
from dataclasses import replace

from lads._clients.cache import Cache
from lads._kube.schemas import Schemas
from lads._sources.workspace import Workspace
from lads._values.incidents import Incident
from lads._values.objects import Resource
from lads._values.results import Check, Violation
from lads._verify.references import references_check
from lads._verify.schema import schema_check
from lads._verify.values import values_check


def static_checks(workspace: Workspace, incident: Incident, schemas: Schemas, cache: Cache) -> tuple[Check, ...]:
    objects = tuple(map(_as_applied, workspace.objects))
    schemas = schemas.with_crds((*incident.evidence.objects, *objects)).with_catalogued(objects)
    broken = tuple(_broken_references(workspace, incident))
    checks = (
        Check("syntax", "failed" if workspace.violations else "passed", violations=workspace.violations),
        *schema_check(objects, schemas, cache),
        values_check(objects, schemas),
        Check("references", "failed" if broken else "passed", violations=broken),
    )
    return tuple(_placed(check, workspace) for check in checks)


def _as_applied(resource: Resource) -> Resource:
    """SOPS adds a key of its own, which goes when the values are decrypted."""
    if not resource.get("sops", "mac"):
        return resource
    return replace(resource, body={key: value for key, value in resource.body.items() if key != "sops"})


def _broken_references(workspace: Workspace, incident: Incident) -> Iterator[Violation]:
    """Staging's Service is not held against production's pods, but both may use what is deployed once."""
    for own in workspace.environments:
        refs = {resource.ref for resource in own}
        beside = [resource for resource in workspace.objects if resource.ref not in refs]
        yield from references_check(own, incident, beside).violations


def _placed(check: Check, workspace: Workspace) -> Check:
    def place(violation: Violation) -> Violation:
        return (
            replace(violation, location=workspace.locate(violation.ref, violation.path)) if violation.ref else violation
        )

    violations, gaps = [], list(check.gaps)
    for violation in check.violations:
        if why := _doubt(violation, workspace):
            gaps.append(replace(violation, code="unknown-value", message=why))
        else:
            violations.append(place(violation))
    return replace(
        check,
        status="passed" if check.violations and not violations else check.status,
        detail=check.detail or "; ".join(each.message for each in violations[:3]),
        violations=tuple(violations),
        gaps=tuple(gaps),
    )


def _doubt(violation: Violation, workspace: Workspace) -> str:
    """Why the cluster may get another value than the one that was judged."""
    resource = workspace.rendered(violation.ref) if violation.ref and violation.code != "unknown-field" else None
    if not (resource and violation.path):
        return ""
    value = resource.get(*violation.path)
    if isinstance(value, str) and value.startswith("ENC[") and "sops" in resource.body:
        return "its values are encrypted with SOPS"
    if isinstance(value, str) and "${" in value:
        layers = (each for each in workspace.unchecked if each.partial and resource.ref in (each.refs or ()))
        return next((each.why for each in layers), "")
    return ""
