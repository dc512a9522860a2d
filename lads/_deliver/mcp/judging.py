"""An open incident, whose edits come from the client. They are judged as a large model's are."""

import json
from collections.abc import Sequence
from dataclasses import replace

from lads._agent.answers import read_answer
from lads._agent.fix import Trail, concluded, ending_with
from lads._agent.fix_answers import large_schema
from lads._agent.fix_task import FixTask
from lads._agent.model import LARGE, Model, Profile
from lads._agent.rule_pass import RulePass
from lads._agent.tools import Toolbox
from lads._api.fix import with_patch
from lads._clients.chat import Chat
from lads._deliver.mcp.results import Judgement
from lads._sources.changes import value_changes
from lads._sources.workspace import Workspace
from lads._values.incidents import Incident, Probe
from lads._values.objects import Json
from lads._values.results import CheckReport, Result
from lads._values.runtime import Deadline, Techniques, silent
from lads._verify.dependencies import Dependencies
from lads._verify.guesses import only_deletes
from lads._verify.state import Verifier
from lads._verify.verdicts import Grade, Journal, Step

_KINDS = ("http", "tcp", "dns", "log", "condition")
_UNREVIEWED = (
    "no review ran, since the server has no model of its own. The policy's rules for unreviewed edits stood in for it. "
    "Have a person read the diff"
)


class _Client(Model):
    """The model at the other end. It is briefed as a large one, and lads never asks it anything."""

    def __init__(self, deps: Dependencies) -> None:
        super().__init__(_never, deps.redactor, Deadline(), silent, Techniques())

    @property
    def profile(self) -> Profile:
        return LARGE

    @property
    def window(self) -> int:
        return LARGE.brief * 4


def _never() -> Chat:
    raise AssertionError("the client asks, and is not asked")


def _has_reviewer(deps: Dependencies) -> bool:
    return deps.model is not None and deps.model.is_large


def for_a_client(deps: Dependencies) -> Dependencies:
    """What the policy lets a large model do only because a review follows, it may not do without one."""
    if _has_reviewer(deps):
        return deps
    return replace(deps, policy=[replace(rule, by="") if rule.by == "unreviewed" else rule for rule in deps.policy])


class ClientTask(FixTask):
    """`probes` are those that an earlier opening of the same incident has fixed."""

    def __init__(self, verifier: Verifier, rules: RulePass, journal: Journal, probes: tuple[Probe, ...]) -> None:
        super().__init__(verifier, rules, _Client(verifier.deps), journal)
        self._probes = probes
        self._reviewed: list[CheckReport] = []

    @property
    def tools(self) -> Toolbox:
        return self._tools

    @property
    def probes(self) -> tuple[Probe, ...]:
        return self._probes

    def try_edit(self, cause: str, edits: Sequence[Json], probes: Sequence[Json]) -> tuple[Judgement, Workspace]:
        _require_form({"action": "edit", "edits": edits, "probes": probes})
        self._reviewed = []
        self._open_sources(edits)
        proposal, verdict = self._judged(cause, edits, probes)
        if verdict.grade == Grade.REJECTED:
            refusal = Judgement("rejected", verdict.remark, probes=verdict.probes, shown=verdict.shown)
            return refusal, self.state.workspace
        judged, edited = self._concluded(Step(self._told(cause), proposal, verdict, "model-edit"))
        has_failed = any(check.status == "failed" for check in judged.checks)
        judged = replace(judged, checks=(*judged.checks, *self._reviewed))
        if judged.outcome == "fixed":
            return judged, edited
        return replace(judged, outcome="rejected" if has_failed else judged.outcome, shown=verdict.shown), edited

    def confirm_healthy(self, cause: str, probes: Sequence[Json]) -> Judgement:
        _require_form({"action": "healthy", "probes": probes})
        self.best = None
        self._healthy(cause, {"probes": probes})
        assert self.best is not None
        return self._concluded(self.best)[0]

    def _concluded(self, step: Step) -> tuple[Judgement, Workspace]:
        trails: list[Trail] = []
        result, edited = concluded(*ending_with(self, step), self._journal, self._deps, trails.append)
        return judgement(result, trails[-1], self._verifier.incident, self._deps), edited

    def _review(self, model: Model, after: Workspace) -> str | None:
        """The client has seen too much to review its own edit, so lads' own model does, if there is one."""
        own, why = self._deps.model, None
        if own:
            why = super()._review(own, after)
        self._reviewed = [
            CheckReport("review", "failed" if why else "passed", why or "a fresh call finds no harm in the diff")
            if own
            else CheckReport("review", "not-run", _UNREVIEWED)
        ]
        if why or _has_reviewer(self._deps) or self._whole.violations:
            return why
        # The policy knows safeguards by name. It cannot know a feature, and dropping one passes many a trial.
        if only_deletes(value_changes(self.state.workspace.objects, after.objects)):
            return "it only deletes, and no large model reviewed whether the owners want what it drops"
        return None


def judgement(result: Result, trail: Trail, incident: Incident, deps: Dependencies) -> Judgement:
    if deps.live and not deps.has_repo:
        result = with_patch(result, trail, incident, deps.live)
    causes = [each for each in result.findings if each.outcome != "fixed"] or result.findings
    return Judgement(
        result.outcome,
        "\n".join(f"{each.target}: {each.summary} ({each.reason})" for each in causes),
        result.proof,
        result.risk,
        result.redacted_diff,
        result.patch,
        result.checks,
        result.probes,
        notes=(*(step for each in causes for step in each.next_steps), *result.notes),
    )


def _require_form(answer: Json) -> None:
    read_answer(json.dumps(answer), large_schema(_KINDS, reasoning=False, may_keep=False))
