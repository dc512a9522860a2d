"""Asking for an edit for one finding, and asking again with what the checks said."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from lads._outside.chat import Message
from lads._proposing.answer_schema import ELSEWHERE, AnswerSchema
from lads._proposing.answers import answer_in_words, as_record, edits_of, in_words
from lads._proposing.choices import chosen
from lads._proposing.examples import exchange
from lads._proposing.model import Model, checked
from lads._proposing.prompts import render
from lads._proposing.view import View
from lads._redaction.redactor import holds_placeholder
from lads._schemas.catalog import Schemas
from lads._sources.workspace import Workspace
from lads._values.edits import Edit
from lads._values.errors import EditError
from lads._values.findings import Candidate, Finding
from lads._values.objects import Resource
from lads._values.paths import Json
from lads._values.shots import Shot

_MAX_PROBES = 2
_TRIES_FOR_A_FIELD = 2
_REPORT_CHARACTERS = 240
FEEDBACK_CHARACTERS = 500
# Asked again at temperature 0, a small model mostly repeats itself.
RETRY_TEMPERATURE = 0.6


@dataclass(frozen=True)
class Briefing:
    """What goes into the prompt besides the finding."""

    report: str = ""
    docs: Sequence[str] = ()
    shots: Sequence[Shot] = ()
    rejected: Sequence[str] = ()
    probes: Mapping[str, Callable[[], str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Answer:
    """`elsewhere` is where the model places the cause, if not in the manifests."""

    cause: str
    edits: tuple[Edit, ...]
    elsewhere: str = ""


class Conversation:
    """Each retry extends the last question, so a server's prefix cache pays for all but the feedback.

    The rejected answer is told in other words, and not replayed as a turn: a small model would copy it.
    """

    def __init__(
        self, model: Model, finding: Finding, workspace: Workspace, schemas: Schemas, briefing: Briefing
    ) -> None:
        self._model, self._finding, self._workspace = model, finding, workspace
        budget, redactor = model.budget, model.redactor
        targets = [*(suspect.target for suspect in finding.suspects), *finding.context]
        refs = {finding.target, *(getattr(target, "ref", None) for target in targets if model.techniques.neighbours)}
        objects = [
            Resource(item.ref, redactor.redact_data(item.body)) for item in workspace.objects if item.ref in refs
        ]
        self._view = View(
            objects, lambda file: redactor.redact(workspace.text(file)), " ".join(finding.evidence), budget
        )
        for index, target in enumerate(targets):
            self._view.show(target, even_if_absent=index < len(finding.suspects))
        self._view.open_for_additions(finding.target)
        self._schema = AnswerSchema(self._view, finding, objects, schemas, budget)
        self._probes, self._probes_left = dict(briefing.probes), _MAX_PROBES * model.techniques.probing
        self._tried: list[Json] = []
        self._failures: Counter[str] = Counter()
        self._last_edits, self._is_retry = "", False
        self._question = render(
            "question",
            # Once the fault is known, the reporter's guess at it only misleads.
            report="" if finding.narrow else " ".join(redactor.redact(briefing.report).split())[:_REPORT_CHARACTERS],
            problem=finding.summary,
            evidence=(
                *(line for line in finding.evidence[: budget.evidence_lines] if line != finding.summary),
                *(f"already tried in vain: {each}" for each in briefing.rejected),
            ),
            docs=briefing.docs,
            fields=self._view,
        )
        examples = (
            message
            for shot in briefing.shots
            for message in exchange(shot, budget, says_where=finding.layer == "unknown")
        )
        self._opening = [Message("system", render("system", reasoning=model.techniques.reasoning)), *examples]

    def ask(self, *, wide: bool) -> Answer:
        """Raises EditError for an answer that cannot be used, which is fed back like any other failure."""
        schema = self._schema.build(
            wide=wide,
            tried=self._tried,
            spent=[field for field, count in self._failures.items() if count >= _TRIES_FOR_A_FIELD],
            probes=list(self._probes) if self._probes_left and wide else (),
        )
        messages, self._last_edits = [*self._opening, Message("user", self._question)], ""
        answer = checked(self._model.ask(messages, schema, RETRY_TEMPERATURE * self._is_retry), schema)
        if name := next((edit["probe"] for edit in answer["edits"] if "probe" in edit), None):
            self._probes_left -= 1
            self._question += f"\nEvidence, {name}:\n{self._probes.pop(name)()}"
            return self.ask(wide=wide)
        self._tried += answer["edits"] if len(answer["edits"]) == 1 else []
        self._failures.update({edit["field"] for edit in answer["edits"] if "set" in edit})
        self._last_edits = "; ".join(dict.fromkeys(map(answer_in_words, answer["edits"])))
        edits = edits_of(answer["edits"], self._view, self._finding.target.namespace or "default")
        return Answer(
            answer.get("cause", ""),
            tuple(map(self._restored, edits)),
            answer["fix_in"] if answer.get("fix_in") in ELSEWHERE else "",
        )

    def reject(self, feedback: str) -> None:
        text = self._model.redactor.redact(feedback)[:FEEDBACK_CHARACTERS] if self._model.techniques.feedback else ""
        self._question += f"\n{render('feedback', edits=self._last_edits[:FEEDBACK_CHARACTERS], feedback=text)}"
        self._is_retry = True

    def choose(self, candidates: Sequence[Candidate]) -> Candidate | None:
        """The candidate that the model thinks best, or None if it thinks none right or gives no usable answer."""
        words = [
            "; ".join(
                in_words(self._model.redactor.redact_data(as_record(edit, self._workspace.objects)))
                for edit in each.edits
            )
            for each in candidates
        ]
        return chosen(self._model, self._question, list(zip(words, candidates, strict=True)))

    def _restored(self, edit: Edit) -> Edit:
        redactor = self._model.redactor
        restored = replace(edit, value=redactor.restore_data(edit.value), old=redactor.restore(edit.old))
        if holds_placeholder(str(restored.value)):
            raise EditError("a secret cannot be made up")
        return restored
