"""`lads generate`: who writes the configuration, how a large model does it, and what the attempts come to.

A large model reads the intent into requirements with predicates, which code evaluates, and writes the configuration.
A fresh call, which sees only the intent and what changed, may then lower the outcome.
"""

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from lads._agent import loop
from lads._agent.answers import EDITS, TEXT, list_of, one_of, record
from lads._agent.edits import with_edits
from lads._agent.model import Dependencies, Model, Profile, prompt
from lads._agent.tools import Toolbox
from lads._evidence.redaction.redactor import SECRET_PLACEHOLDER
from lads._generate.catalog import rules_of
from lads._generate.checks import LOAD, TESTS, TOTAL, Evaluation, GenerateRequest, Predicate, Requirement, totals
from lads._generate.drafts import MANIFESTS, VALUES, Configuration
from lads._generate.intent import as_text, terms
from lads._generate.keys import Key, KeySetting
from lads._generate.needs import ImpossibleError
from lads._generate.small_model import SettingChooser
from lads._sources.changes import ValueChange, value_changes
from lads._sources.workspace import Workspace
from lads._sources.yaml_documents import load_documents
from lads._sources.yaml_writer import to_yaml
from lads._values.errors import EditError, InputError
from lads._values.objects import ABSENT, FieldPath, Json, Resource, dotted, lookup
from lads._values.results import Attempt, CheckReport, Footprint, Generation, RequirementReport, Usage

_NEEDS_A_MODEL = "Without a model, lads reads only `key=value` and plain amounts and names"
_RELATED_KEYS = 40
_CHECK = record({"object": TEXT, "path": TEXT, "test": one_of(TESTS)}, {"value": TEXT})
_REQUIREMENT = record(
    {"quote": TEXT, "kind": one_of(["wish", "background", "cannot"]), "checks": list_of(_CHECK)}, {"note": TEXT}
)
_WRITTEN = {
    "chart": {"values": TEXT},
    "system": {"values": TEXT, "manifests": TEXT},
    "new": {"manifests": TEXT},
    "manifests": {"manifests": TEXT},
    "repo": {"manifests": TEXT, "edits": EDITS},
}


def generate(request: GenerateRequest, *, has_server: bool) -> tuple[Generation, Workspace | None]:
    """The result, not yet redacted, and the sources as it would leave them. A server costs nothing to start."""
    model, refusal, cut = request.deps.model, "", None
    for each in (model, model.larger) if model and model.larger else (model,):
        if any(attempt.is_whole for attempt in request.attempts):
            break
        try:
            refusal = ""
            # An intent that code can read whole starts no model. A large one that runs already reads it better.
            is_plain = each is model and not has_server and _is_plain(request)
            if each and not is_plain and each.profile.is_large:
                writer = _GenerateTask(request, each)
                cut, refusal = writer.run(), writer.refusal
            else:
                chooser = SettingChooser(request, each)
                chooser.choose()
                chooser.attempt()
        except ImpossibleError as error:
            refusal = str(error)
    return _outcome(request, refusal, cut)


def _is_plain(request: GenerateRequest) -> bool:
    try:
        return SettingChooser(request, None).choose()
    except ImpossibleError:
        return False


def _outcome(request: GenerateRequest, refusal: str, cut: str | None) -> tuple[Generation, Workspace | None]:
    model = request.deps.model
    passed = [each for each in request.attempts if not each.objections and each.is_of_use]
    best = next((each for each in passed if each.is_whole), passed[-1] if passed and not refusal else None)
    last = best or (request.attempts or [Evaluation()])[-1]
    unmet = [each for each in last.requirements if each.status != "met"]
    doubts = "; ".join(f"“{each.text}”: {each.detail.partition('; ')[0]}" for each in unmet)
    hint = "" if model else f". {_NEEDS_A_MODEL}"
    result = Generation(
        "unresolved",
        "; ".join(last.objections) or cut or "",
        tuple(last.requirements),
        checks=tuple(CheckReport(each.name, each.status, each.detail) for each in last.checks),
        measurement=last.measurement,
        attempts=tuple(_attempt(each, request.deps) for each in request.attempts),
        usage=model.usage if model else Usage(),
    )
    if best:
        reason = f"lads cannot vouch for {doubts}{hint}" if doubts else ""
        result = replace(result, outcome="suggested" if doubts else "generated", reason=reason)
        return _with_content(result, best, request), request.draft.rendered(best.configuration)
    if refusal or not result.reason:
        reason = refusal or f"{doubts or 'the intent asks for nothing that lads can set'}{hint}"
        result = replace(result, outcome="abstained" if model or refusal else "unresolved", reason=reason)
    elif unread := [f"“{each.text}”" for each in unmet if each.status == "not checkable"]:
        result = replace(result, reason=f"{result.reason}. Nor was this done: {', '.join(unread)}{hint}")
    return result, None


def _attempt(evaluation: Evaluation, deps: Dependencies) -> Attempt:
    written = evaluation.configuration
    # Redacting a value beside its key teaches the redactor the secrets that the intent brought.
    values = deps.redactor.redact_data({each.key.name: each.value for each in written.settings})
    edits = (
        *({"op": "set", "path": name, "value": value} for name, value in values.items()),
        *({"op": "patch", "value": deps.redactor.redact_data(each)} for each in written.manifests),
        *({"op": "replace", "file": file} for file in (written.edited.changed_files if written.edited else ())),
    )
    feedback = "; ".join(dict.fromkeys(evaluation.objections or evaluation.criticism))
    return Attempt("", evaluation.decided_by, edits, evaluation.reasoning, not feedback, feedback)


def _with_content(result: Generation, best: Evaluation, request: GenerateRequest) -> Generation:
    reasons = {name: request.deps.redactor.redact(why) for name, why in best.reasons.items()}
    content, prices = request.draft.text(best.configuration, reasons), request.prices
    passed = {check.name for check in best.checks if check.status == "passed"}
    used = totals(best.objects, prices)
    amounts = int(used["pods"]), round(used["cpu"], 3), round(used["memory"] / 2**30, 3), used["cost"]
    return replace(
        result,
        content=content,
        redacted_content=content,
        proof="ran" if "trial" in passed else "admitted" if "api" in passed else "static",
        footprint=Footprint(*amounts, prices.cpu, prices.memory),
    )


class _GenerateTask:
    """The task of the loop. `refusal` is why the model wrote nothing."""

    def __init__(self, request: GenerateRequest, model: Model) -> None:
        deps = self._deps = request.deps
        self._request, self._model = request, model
        self._draft, self._redactor = request.draft, deps.redactor
        self._intent = deps.redactor.redact(request.intent)
        self._tools = Toolbox(self._draft.start, deps.redactor, deps.knowledge, request.surroundings.namespace)
        self._before = () if self._draft.form == "new" else self._draft.start.objects
        self._requirements: list[Requirement] = []
        self.refusal = ""

    def run(self) -> str | None:
        """Why it was cut short, if it was."""
        return loop.run(self._model, self, self._tools, loop.Limits(self._deps.max_attempts), self._deps.progress)

    def instructions(self, profile: Profile) -> str:
        return prompt("generate_write", form=self._draft.form, prices=self._request.prices)

    def brief(self, profile: Profile) -> str:
        draft, system, ceilings = self._draft, self._draft.catalog.system, self._request.ceilings
        sections = dict(self._sections())
        # Short sections leave their share to the long ones.
        room, shares = profile.brief, {}
        for index, title in enumerate(sorted(sections, key=lambda title: len(sections[title]))):
            shares[title] = min(len(sections[title]), room // (len(sections) - index))
            room -= shares[title]
        return prompt(
            "generate_brief",
            intent=self._intent,
            namespace=self._request.surroundings.namespace,
            objects=", ".join(str(item.ref) for item in self._before[:200]),
            sections={title: _cut(text, shares[title]) for title, text in sections.items() if text.strip()},
            ceilings=[f"{each.text} ({each.account(0).replace(': 0 of', ' at most')})" for each in ceilings],
            rules=[rule["why"] for rule in rules_of(system.name) if "system" in rule],
            shot=self._shot() if self._model.techniques.shots and "values" in _WRITTEN[draft.form] else "",
        )

    def schema(self, profile: Profile) -> Json:
        first = {"reasoning": TEXT} if self._model.techniques.reasoning else {}
        optional = {"requirements": list_of(_REQUIREMENT), **_WRITTEN[self._draft.form], "reason": TEXT}
        return record(first | {"action": one_of(["write", "refuse"])}, optional)

    def act(self, answer: Json) -> str | None:
        if answer["action"] == "refuse":
            self.refusal = answer.get("reason") or answer.get("reasoning") or "the model gave no reason"
            return None
        evaluation = Evaluation(decided_by="model-edit", reasoning=answer.get("reasoning", ""))
        try:
            self._read(answer.get("requirements", ()))
            self._prune(evaluation, self._configuration(answer))
            self._request.judge(evaluation, self._requirements)
        except (EditError, InputError) as error:
            self._request.attempts.append(replace(evaluation, objections=[str(error)]))
            raise EditError(str(error)) from error
        evaluation.criticism = [] if evaluation.objections else self._review(evaluation)
        if not (problems := evaluation.objections or evaluation.criticism):
            return None
        changes = self._changes(evaluation.objects) if evaluation.objects and evaluation.objections else ""
        return prompt("generate_feedback", problems=problems, changes=changes)

    def _sections(self) -> Iterator[tuple[str, str]]:
        start, catalog, form = self._draft.start, self._draft.catalog, self._draft.form
        if form in ("chart", "system"):
            yield f"The user's own values ({VALUES})", self._tools.text(VALUES)
            keys = catalog.related_keys(self._request.intent)[:_RELATED_KEYS] if self._model.techniques.docs else []
            described = (f"{key.name}: {key.about[:160]}" for key in keys if key.about and key.style == "plain")
            yield "Keys that may bear on it", self._redactor.redact("\n".join(described))
            values = self._redactor.redact_data(catalog.values)
            lines = (f"{name}: {_compact(value)}" for name, value in values.items())
            yield "All values now (chart/values.yaml has their comments)", "\n".join(lines)
        if form == "manifests":
            yield MANIFESTS, self._tools.text(MANIFESTS)
        elif form == "repo":
            own = (file for file in start.files if not ((chart := start.chart_file(file)) and chart.is_template))
            yield "The files of the repo", "\n".join(start.repo_files)
            yield "The sources", "\n".join(f"--- {file}\n{self._tools.text(file)}" for file in own)
        if form != "manifests":
            bodies = (self._redactor.redact_data(item.body) for item in sorted(self._before, key=_is_minor))
            yield "The rendering now", "\n".join(_compact(_without_labels(body)) for body in bodies)

    def _shot(self) -> str:
        """An answer made from the chart itself, by changing one value and rendering."""
        for key in [key for key in self._draft.catalog.keys.values() if key.kind == "number" and key.default][:4]:
            setting = KeySetting(key, key.other_than(key.default))
            changes = value_changes(self._before, self._draft.rendered(Configuration([setting])).objects)
            for change in (each for each in changes if each.new == setting.value):
                check = {
                    "object": str(change.field.ref),
                    "path": change.label,
                    "test": "=",
                    "value": as_text(change.new),
                }
                wish = {"quote": f"set {key.name} to {change.new}", "kind": "wish", "checks": [check]}
                values = to_yaml(key.written({}, change.new))
                return json.dumps({"action": "write", "requirements": [wish], "values": values})
        return ""

    def _read(self, listed: Sequence[Json]) -> None:
        """The requirements stand until the model gives new ones, and must quote all of the intent."""
        unquoted = _words(self._intent) - _words(" ".join(each["quote"] for each in listed))
        if not listed and self._requirements:
            return
        if unquoted:
            raise EditError(f"no requirement quotes these words of the request: {', '.join(sorted(unquoted))}")
        self._requirements = [self._requirement(each) for each in listed]

    def _requirement(self, entry: Json) -> Requirement:
        note, restore = entry.get("note", ""), self._redactor.restore
        if entry["kind"] == "background":
            return Requirement(entry["quote"], remark="it asks for nothing", decided_by="model-edit")
        # A predicate on a secret of the user's files would tell the model whether it had guessed it.
        values = ((each, each.get("value", "")) for each in entry["checks"])
        predicates = tuple(
            Predicate(each["object"], each["path"], each["test"], restore(value) if value in self._intent else value)
            for each, value in values
        )
        doubt = (note or "the rendering cannot show it") if entry["kind"] == "cannot" or not predicates else ""
        return Requirement(entry["quote"], predicates, doubt, note, "model-edit")

    def _configuration(self, answer: Json) -> Configuration:
        values, manifests = (load_documents(answer.get(name, ""), name) for name in ("values", "manifests"))
        if not all(isinstance(each, dict) for each in values):
            raise EditError("values must be a YAML map")
        if not all(lookup(each, ("kind",)) and lookup(each, ("metadata", "name")) for each in manifests):
            raise EditError("each of the manifests needs a kind and a metadata.name")
        if self._draft.form == "new" and not manifests and any(each.predicates for each in self._requirements):
            raise EditError("there are no manifests in the answer")
        old = self._redactor.redact_data(self._draft.catalog.values)
        settings = [
            KeySetting(Key(path, "text"), self._restored(value, lookup(old, path)))
            for document in values
            for path, value in _assignments(document, ())
        ]
        edited = with_edits(self._draft.start, answer["edits"], self._redactor) if answer.get("edits") else None
        return Configuration(settings, [self._restored(each, None) for each in manifests], edited)

    def _restored(self, value: Any, old: Any) -> Any:
        """A secret that the intent gives may go anywhere, and any other only where it was."""
        if set(SECRET_PLACEHOLDER.findall(str(value))) - set(SECRET_PLACEHOLDER.findall(f"{self._intent} {old}")):
            raise EditError("a placeholder stands for a secret, and must stay where it is")
        return self._redactor.restore_data(value)

    def _prune(self, evaluation: Evaluation, configuration: Configuration) -> None:
        """Drops the settings that change nothing. The reason for each other is a requirement that fails without it."""
        whole = self._draft.rendered(configuration)
        reasons: dict[str, str] = {}
        for setting in () if whole.violations else configuration.settings:
            rest = replace(configuration, settings=[each for each in configuration.settings if each is not setting])
            without = self._draft.rendered(rest)
            changes = value_changes(without.objects, whole.objects)
            if not changes:
                configuration = rest
                continue
            for each in self._requirements:
                if any(test.judge(whole.objects)[0] > test.judge(without.objects)[0] for test in each.predicates):
                    reasons.setdefault(setting.key.name, each.text)
            if setting.key.name not in reasons and not without.violations:
                unasked = f"no requirement needs {setting.key.name}, and it is forbidden"
                evaluation.objections += [f"{unasked}: {why}" for why in self._request.forbidden(changes)]
        if self._draft.form in ("manifests", "repo") and not whole.violations:
            forbidden = self._request.forbidden(self._unasked(whole.objects))
            evaluation.objections += [f"no requirement checks a change that is forbidden: {why}" for why in forbidden]
        if self._draft.form in ("system", "new"):
            reasons = {each.text: each.text for each in self._requirements if each.predicates and not each.doubt}
        evaluation.configuration, evaluation.reasons = configuration, reasons

    def _unasked(self, objects: Sequence[Resource]) -> Iterator[ValueChange]:
        predicates = [each for requirement in self._requirements for each in requirement.predicates]
        old, new = ({item.ref: item for item in side} for side in (self._before, objects))
        for change in value_changes(self._before, objects):
            item = (old if change.new is ABSENT else new).get(change.field.ref)
            if item and not any(each.speaks_of(item, change.field.path) for each in predicates):
                yield change

    def _changes(self, objects: Sequence[Resource]) -> str:
        old, new = ({item.ref: self._tools.yaml(item.body) for item in side} for side in (self._before, objects))
        return "\n".join(
            line
            for ref in {**old, **new}
            for line in difflib.unified_diff(
                old.get(ref, "").splitlines(), new.get(ref, "").splitlines(), str(ref), str(ref), n=12, lineterm=""
            )
        )

    def _review(self, evaluation: Evaluation) -> list[str]:
        """What it finds stays with the attempt as a doubt."""
        if any(each.status != "met" for each in evaluation.requirements):
            return []
        self._deps.progress("Asking the model for a review")
        predicates = (each for requirement in self._requirements for each in requirement.predicates)
        # What held before the change does not show in its diff.
        held = (each for each in predicates if each.judge(self._before)[0] and each.object not in (LOAD, TOTAL))
        facts = [each.judge(evaluation.objects)[1] for each in held]
        brief = prompt(
            "generate_review_brief",
            intent=self._intent,
            objects=", ".join(str(item.ref) for item in evaluation.objects[:200]),
            facts=facts + [f"measured under load: {evaluation.measurement}"] * bool(evaluation.measurement),
            changes=_cut(self._changes(evaluation.objects), self._model.profile.brief),
        )
        review = _Review(brief)
        failure = loop.run(self._model, review, None, loop.Limits(attempts=2))
        doubts = {"the intent as a whole": f"no review was given: {failure}"} if failure else review.problems
        evaluation.requirements += [RequirementReport(a, "not checkable", b, "model-edit") for a, b in doubts.items()]
        return [f"A reviewer says of “{quote}”: {why}" for quote, why in review.problems.items()]


@dataclass
class _Review:
    text: str
    problems: dict[str, str] = field(default_factory=dict)

    def instructions(self, profile: Profile) -> str:
        return prompt("generate_review")

    def brief(self, profile: Profile) -> str:
        return self.text

    def schema(self, profile: Profile) -> Json:
        return record({"reasoning": TEXT, "problems": list_of(record({"quote": TEXT, "why": TEXT}))})

    def act(self, answer: Json) -> None:
        self.problems = {each["quote"]: each["why"] for each in answer["problems"]}


def _words(text: str) -> set[str]:
    """Those that say something, in any script. One that has no spaces goes by its characters."""
    words = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.casefold())
    return {word for word in words if terms(word) or not (word.isascii() and word.isalpha())}


def _assignments(values: Json, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    for name, value in values.items():
        if not isinstance(name, str):
            raise EditError(f"the key {name} under {dotted(path)} must be quoted")
        yield from _assignments(value, (*path, name)) if isinstance(value, dict) and value else [((*path, name), value)]


def _compact(value: Any) -> str:
    """Flow style, which takes a third of the tokens."""
    return re.sub(r'"([A-Za-z][\w./-]*)":', r"\1:", json.dumps(value, ensure_ascii=False, default=str))


def _without_labels(body: Json) -> Json:
    return body | {"metadata": {name: value for name, value in body.get("metadata", {}).items() if name != "labels"}}


def _is_minor(item: Resource) -> tuple[bool, bool]:
    is_hook = item.get("metadata", "annotations", "helm.sh/hook", default=ABSENT) is not ABSENT
    return is_hook or "Role" in item.kind, item.kind == "ConfigMap" and len(str(item.body)) > 1500


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}\n[cut]"
