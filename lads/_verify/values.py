"""What a schema misses and the API server still rejects. Each object is judged alone."""

from collections.abc import Sequence

from lads._kube.schemas import Schemas
from lads._values.objects import FieldPath, Resource, parse_quantity
from lads._values.results import Check, Violation
from lads._verify.validation import access, data, names, network, pods, workloads
from lads._verify.validation.part import Part, Violations, one_of

_RULES = access.RULES | data.RULES | names.RULES | network.RULES | pods.RULES | workloads.RULES


def values_check(objects: Sequence[Resource], schemas: Schemas) -> Check:
    known = [resource for resource in objects if schemas.knows(resource.api_version, resource.kind)]
    if not known:
        return Check("values", "not-run", "no object has a schema")
    violations: list[Violation] = []
    for resource in known:
        # Parents come first, so a Job's narrower set of restart policies wins over that of any pod.
        first: dict[FieldPath, Violation] = {}
        for violation in _violations(resource, schemas):
            first.setdefault(violation.path, violation)
        violations += first.values()
    detail = f"{len(known)} object{'s' * (len(known) != 1)}"
    return Check("values", "failed" if violations else "passed", detail, tuple(violations))


def _violations(resource: Resource, schemas: Schemas) -> Violations:
    yield from names.identity(Part(resource))
    for path, value, field in schemas.walk(resource):
        part = Part(resource, path)
        if field.enum:
            yield from one_of(part, field.enum)
        elif field.is_quantity and parse_quantity(value) is None:
            yield part.violation("bad-quantity", f"is {value!r}, which is not a quantity such as 250m, 2 or 512Mi")
        elif rule := _RULES.get(field.definition):
            yield from rule(part)
