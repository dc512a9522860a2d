"""A run as one page that stands by itself: no script, and nothing to fetch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import jinja2

from lads._agent.fix import Trail
from lads._agent.review import shown_diff
from lads._deliver.pulls.description import PROOFS
from lads._evidence.redaction.redactor import Redactor
from lads._values.edits import in_words
from lads._values.incidents import Incident
from lads._values.results import CheckReport, ProbeReport, Result
from lads._verify.verdicts import Verdict

_LONGEST_COMPLAINT = 20_000


@dataclass(frozen=True)
class _Details:
    """What a result does not say of an attempt."""

    diff: str = ""
    checks: tuple[CheckReport, ...] = ()
    probes: tuple[ProbeReport, ...] = ()
    shown: str = ""


def report_page(
    incident: Incident, result: Result, trail: Trail | None, hints: Sequence[str] = (), hide: Callable[[str], str] = str
) -> str:
    """There is no `trail` if there was nothing to run. `hide` redacts the secrets that only the caller knows."""
    redactor = trail.redactor if trail else Redactor()
    complaint = redactor.redact("\n".join(filter(None, (incident.description, *hints, *incident.evidence.output))))
    details = [redactor.redact_record(_details(each, redactor)) for each in (trail.verdicts if trail else ())]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("lads._api"),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: hide(value) if type(value) is str else value,
    )
    page = templates.get_template("report.html").render(
        result=result,
        subject=result.findings[0].target if result.findings else "",
        namespace=redactor.redact(incident.namespace),
        complaint=complaint[:_LONGEST_COMPLAINT] + " […]" * (len(complaint) > _LONGEST_COMPLAINT),
        attempts=list(zip(result.attempts, details, strict=True)),
        proof=PROOFS[result.proof],
        moment=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        in_words=in_words,
    )
    return page.encode(errors="replace").decode()


def _details(verdict: Verdict, redactor: Redactor) -> _Details:
    state = verdict.state
    checks = (*state.static, state.api, state.trial) if state else ()
    return _Details(
        shown_diff(*verdict.sides, redactor, 3) if verdict.sides else "",
        tuple(CheckReport(each.name, each.status, each.detail) for each in checks if each),
        verdict.probes,
        verdict.shown,
    )
