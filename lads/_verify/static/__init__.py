"""The checks that need no cluster, with each violation placed in the user's files."""

from dataclasses import replace

from lads._clients.cache import Cache
from lads._kube.schemas import Schemas
from lads._sources.workspace import Workspace
from lads._values.incidents import Incident
from lads._values.objects import Resource
from lads._values.results import Check, Violation
from lads._verify.static.references import references_check
from lads._verify.static.schema import schema_check
from lads._verify.static.values import values_check


def static_checks(workspace: Workspace, incident: Incident, schemas: Schemas, cache: Cache) -> tuple[Check, ...]:
    objects = tuple(map(_as_applied, workspace.objects))
    schemas = schemas.with_crds((*incident.evidence.objects, *objects)).with_catalogued(objects)
    checks = (
        Check("syntax", "failed" if workspace.violations else "passed", violations=workspace.violations),
        *schema_check(objects, schemas, cache),
        values_check(objects, schemas),
        references_check(workspace, incident),
    )
    return tuple(_placed(check, workspace) for check in checks)


def _as_applied(resource: Resource) -> Resource:
    """SOPS adds a key of its own, which goes when the values are decrypted."""
    if not resource.get("sops", "mac"):
        return resource
    return replace(resource, body={key: value for key, value in resource.body.items() if key != "sops"})


def _placed(check: Check, workspace: Workspace) -> Check:
    violations, gaps = [], list(check.gaps)
    for each in check.violations:
        if why := _doubt(each, workspace):
            gaps.append(replace(each, code="unknown-value", message=why))
        else:
            violations.append(replace(each, location=workspace.locate(each.ref, each.path)) if each.ref else each)
    status = "passed" if check.violations and not violations else check.status
    detail = check.detail or "; ".join(each.message for each in violations[:3])
    return Check(check.name, status, detail, tuple(violations), tuple(gaps))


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
