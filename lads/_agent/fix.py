"""One run of `lads fix`: what rules can confirm, then the model, and the rules' reading where the model has none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lads._agent.fix_task import FixTask
from lads._agent.model import Dependencies, Model
from lads._agent.report import report
from lads._agent.rule_pass import RulePass
from lads._evidence.redaction.redactor import Redactor
from lads._sources.workspace import Workspace
from lads._values.errors import OutOfTimeError
from lads._values.incidents import Incident
from lads._values.objects import Ref
from lads._values.results import Result
from lads._verify.verdicts import Grade, Journal, Step, Verdict
from lads._verify.verifier import State, Verifier, search_for_faults


@dataclass(frozen=True)
class RunDetails:
    """Nothing here is redacted. `steps` has, for each of the result's findings, its object and the edited sources."""

    original: Workspace
    steps: tuple[tuple[Ref, Workspace | None], ...]
    redactor: Redactor
    verdicts: tuple[Verdict, ...]
    """One for each of the result's attempts."""


DetailsCallback = Callable[[RunDetails], None]


def fix(
    incident: Incident, workspace: Workspace, deps: Dependencies, on_details: DetailsCallback | None = None
) -> tuple[Result, Workspace]:
    """The result, and the edited sources. Nothing is written."""
    verifier, journal = Verifier(incident, deps), Journal(notes=list(incident.notes))
    rules = RulePass(deps, verifier, verifier.opening(workspace), journal)
    journal.notes += verifier.scope.notes
    tasks: list[FixTask] = []
    try:
        rules.state = search_for_faults(verifier, rules.state)
        if model := deps.model:
            # A revert passes a trial and undoes what somebody meant. A large model may find the better cure.
            rules.run(keeps_unconfirmed=False, reverts=lambda: not model.is_large)
            for each in _models(model):
                if rules.open and not any(task.has_answer for task in tasks):
                    tasks.append(_task(rules, each))
                    tasks[-1].run()
        if not any(task.has_answer for task in tasks):
            rules.run(keeps_unconfirmed=True)
    except OutOfTimeError:
        journal.notes.append("The time limit passed. This is the best that was found until then.")
    return finish_run(*_best(rules, tasks), journal, deps, on_details)


def finish_run(
    steps: list[Step], state: State, journal: Journal, deps: Dependencies, on_details: DetailsCallback | None
) -> tuple[Result, Workspace]:
    original = state.workspace.original
    if on_details:
        edited = tuple((step.finding.target, _edited(step)) for step in steps)
        on_details(RunDetails(original, edited, deps.redactor, tuple(journal.verdicts)))
    return report(original, state, steps, journal, deps), state.workspace


def _task(rules: RulePass, model: Model) -> FixTask:
    from lads._agent.setting_task import SettingTask  # a fix by rules alone need not load it

    task = None if model.is_large else SettingTask(rules, model)
    return task if task and task.programs else FixTask(rules, model)


def _models(model: Model | None) -> Iterator[Model]:
    while model:
        yield model
        model = model.larger


def _best(rules: RulePass, tasks: list[FixTask]) -> tuple[list[Step], State]:
    steps = [*rules.steps, *map(Step, rules.open)]
    for task in reversed(tasks):
        if (step := task.best) and task.outweighs(steps[len(task.earlier) :]):
            return ending_with(task, step)
    return steps, rules.state


def ending_with(task: FixTask, step: Step) -> tuple[list[Step], State]:
    state = (step.verdict and step.verdict.state) or task.state
    left = map(Step, state.findings if step.grade > Grade.REJECTED else ())
    return [*task.earlier, step, *left], state


def _edited(step: Step) -> Workspace | None:
    return step.verdict.state.workspace if step.verdict and step.verdict.state else None
