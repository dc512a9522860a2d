"""`generate` with a small model, or none: settings are chosen among real keys until they account for every word.

Code takes a key that the words leave no doubt about. Otherwise the model picks one of a few. What is still open then,
it may call background, or copy from into a retrieved key. A clause is vouched for only if no value and no telling word
of it is left over.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from lads._agent.answers import list_of, one_of, read_answer, record
from lads._agent.model import Model, prompt
from lads._clients.chat import Message
from lads._generate.checks import Evaluation, GenerateRequest, Predicate, Requirement
from lads._generate.drafts import Configuration
from lads._generate.intent import Clause, terms, terms_and_signs
from lads._generate.keys import KeySetting
from lads._generate.needs import (
    UNASKED,
    Need,
    clauses_in,
    counted_by,
    is_circumstance,
    is_statement,
    practices_called,
    spent_by,
    telling_terms,
    unclear_denial,
    unmistakable_terms,
    values_of,
    words_of,
    worked_out,
)
from lads._generate.options import (
    NAME,
    SURELY_ALIKE,
    Option,
    by_meaning,
    is_backed,
    is_clear,
    options_for,
    pairs_for,
    words_as_values,
)
from lads._generate.plan import ConflictError, Plan, effects_of
from lads._values.errors import EditError
from lads._values.objects import Json
from lads._values.results import Decider

_OPTIONS, _MOST_WRITTEN, _SPARE_WORDS = 4, 2, 2
_ABOUT_CHARACTERS = 60
_NONE = Option("none")


@dataclass
class _Reading:
    """What has been made of one clause so far. `doubt` says why lads cannot vouch for it."""

    base: Need
    spent: frozenset[str] = frozenset()
    unplaced: list[Need] = field(default_factory=list)
    doubt: str = ""
    note: str = ""
    file: str = ""
    """The file of a ConfigMap that it names, which its settings must go into."""
    is_asked: bool = False
    is_remark: bool = False
    is_unclear: bool = False
    """No answer of the model can lift its doubt."""

    def add_doubt(self, why: str) -> None:
        self.doubt = self.doubt or why


class SettingChooser:
    def __init__(self, request: GenerateRequest, model: Model | None) -> None:
        self._request, self._deps, self._model, self._catalog = request, request.deps, model, request.draft.catalog
        self._clauses = clauses_in(request.intent, self._catalog)
        self._of = {each: _Reading(words_of(each, self._clauses, self._catalog)) for each in self._clauses}
        self._choices: dict[Need, Option] = {}
        self._rejected: dict[Need, set[str]] = {}
        self._targets: dict[Need, Predicate] = {}
        self._cures: list[tuple[KeySetting, str]] = []
        self._answers: dict[str, Json] = {}

    def choose(self) -> bool:
        """Whether every clause is accounted for. Raises ImpossibleError if the amounts do not add up."""
        for need in worked_out([need for each in self._clauses for need in self._needs_of(each)], self._catalog):
            self._place(need)
        for clause in self._clauses:
            self._cover(clause)
        self._look_again()
        return not any(each.doubt for each in self._of.values())

    def attempt(self) -> None:
        """Renders and judges the choices, and chooses anew where that may help."""
        for _ in range(self._deps.max_attempts):
            plan = self._plan()
            evaluation, blamed = self._judged(plan)
            for need, why in blamed.items():
                self._reconsider(need, why)
            copied = [need for need, option in self._choices.items() if option.is_copied]
            if blamed:
                self._look_again()
            elif copied and evaluation.objections and not evaluation.failed_running:
                for need in copied:
                    self._reconsider(need, evaluation.objections[0])
            elif not (evaluation.failed_running and self._cure(plan, evaluation.objections[0])):
                return

    def _needs_of(self, clause: Clause) -> Iterator[Need]:
        reading = self._of[clause]
        for need, used in practices_called(reading.base, self._clauses, self._catalog):
            for each, words in used.items():
                self._of[each].spent |= words
            yield need
        # The "one" of "one Redis" is part of a practice's name.
        values = [each for each in clause.mentions if not frozenset() < terms(clause.quote(each)) <= reading.spent]
        reading.doubt = unclear_denial(clause, self._clauses, values)
        reading.is_unclear = bool(reading.doubt)
        yield from values_of(reading.base, values, self._catalog)

    def _place(self, need: Need) -> None:
        """Finds the key of a value."""
        if need.practice:
            self._choices[need] = Option(need.practice.name, need.practice.about, is_exact=True, practice=need.practice)
            return
        reading, value = self._of[need.clause], need.clause.quote(need.mention)
        reading.spent |= spent_by(need)
        for each in self._of.values():
            each.spent |= counted_by(need, self._catalog)
        if need.target:
            self._targets[need] = need.target
            reading.spent |= terms("cpu memory cost latency p50 p99 median")
            return
        if need.kind == "host" and any(each.get("data", value) for each in self._request.draft.start.objects):
            reading.file = value
            return
        options = self._options(need)
        if need.value == 1 and need.parts and not (options and options[0].is_exact):
            reading.spent |= terms(" ".join(need.parts))  # "one head" only describes
        elif not self._decide(need, options, f'Which setting takes "{value}" in "{need.text}"?'):
            names = "" if self._model else ", ".join(each.label for each in options[:3])
            reading.add_doubt(f"{value} could be for {names}" if names else f"no key was found for {value}")
            reading.unplaced.append(need)
        elif self._choices[need].fits_by_unit_alone(need, self._catalog):
            reading.add_doubt(f"{value} would fit {self._choices.pop(need).label}, but no word says that it is meant")
            reading.unplaced.append(need)

    def _cover(self, clause: Clause) -> None:
        """Finds switches and practices for the words that the values left over."""
        reading, catalog, seen = self._of[clause], self._catalog, None
        while (left := self._left(clause)) and left != seen and not reading.doubt:
            seen, is_bare, telling = left, self._is_bare(clause), telling_terms(left, clause, catalog)
            need = replace(reading.base, own=left, is_negated="no" in left)
            # A switch that is loosely related, and on already, would only make the clause look done.
            options = [
                each
                for each in self._options(need)
                if each.accounts_for(clause, catalog) & left - {"no"}
                if each.is_exact or ((is_bare or telling) and not each.settings[0].is_in(catalog.values))
            ]
            if is_bare and self._model and not is_clear(options):
                alike = by_meaning(clause.text, catalog, self._deps.knowledge.similarities)
                labels = {each.label for each in options[:2]}
                options = [*options[:2], *[each for each in alike if each.label not in labels][:2]]
                reading.is_remark = not options and is_circumstance(clause) and not telling
            elif self._model and not options and telling:
                alike = by_meaning(clause.words_for(left), catalog, self._deps.knowledge.similarities)
                options = [each for each in alike[:1] if each.practice and each.score >= SURELY_ALIKE]
            self._decide(need, options, f'Which setting does "{clause.text}"?')
        words, chosen = clause.words_for(left), self._chosen(clause).values()
        is_firm = any(each.is_exact or clause.mentions for each in chosen)
        if left and self._model and is_firm and self._is_wording(left, clause):
            reading.note = f"“{words}” is taken as wording"
        elif left:
            reading.add_doubt(f"no setting was found for {f'“{words}”' if chosen and words else 'it'}")

    def _left(self, clause: Clause) -> frozenset[str]:
        """The terms of a clause that no setting of its sentence accounts for."""
        reading, base, catalog = self._of[clause], self._of[clause].base, self._catalog
        free = catalog.neutral | reading.spent | terms("instance server")
        left = (terms_and_signs(catalog.without_aliases(clause.bare)) | (base.own & {"no"})) - free
        for need, option in self._choices.items():
            is_near = need.clause.sentence == clause.sentence and not (base.is_negated or need.is_negated)
            if need.clause is clause or is_near:
                left -= option.accounts_for(clause, catalog)
                left -= terms(" ".join((*need.parts, need.value or "")) if option.practice else "")
            if need.clause is clause and option.is_alike:
                left = unmistakable_terms(left, clause) - terms(option.about) - {"no"}
            elif need.clause is clause and option.practice and is_statement(clause):
                left = frozenset()
        # "So that it survives a restart" gives the reason for a setting that was made.
        if clause.joint in ("so", "because") and self._is_bare(clause) and left < base.own - free:
            left = unmistakable_terms(left, clause)
        is_idle = self._is_bare(clause) and not base.is_negated and left <= terms(" ".join((*catalog.main, "max")))
        return frozenset() if reading.is_remark or is_idle else left

    def _is_wording(self, left: frozenset[str], clause: Clause) -> bool:
        """A word or two that name nothing. A small model, if asked, cannot tell any better."""
        return len(left) <= _SPARE_WORDS and not telling_terms(left, clause, self._catalog)

    def _chosen(self, clause: Clause) -> dict[Need, Option]:
        return {need: option for need, option in self._choices.items() if need.clause is clause}

    def _is_bare(self, clause: Clause) -> bool:
        return not (clause.mentions or self._chosen(clause))

    def _options(self, need: Need) -> list[Option]:
        return [each for each in options_for(need, self._catalog) if each.label not in self._rejected.get(need, ())]

    def _decide(self, need: Need, options: Sequence[Option], question: str) -> bool:
        if self._deps.use_candidates and is_clear(options):
            self._choices[need] = options[0]
            return True
        if not (options and self._model):
            return False
        self._of[need.clause].is_asked = True
        self._deps.progress(f"Asking the model about “{need.text}”")
        if option := self._pick(question, options[:_OPTIONS]):
            chosen = replace(need, practice=option.practice) if option.practice else need
            self._take(chosen, replace(option, is_guess=not is_backed(option, options)))
        return bool(option)

    def _take(self, need: Need, option: Option) -> None:
        self._choices[need] = option
        if option.is_guess:
            self._of[need.clause].add_doubt(f"the model took it to mean {option.label}, and that is a guess")

    def _pick(self, question: str, options: Sequence[Option]) -> Option | None:
        lines = [_line(each.label, each.about) for each in (*options, _NONE)]
        answer = self._ask("generate_choose", [question, *lines], pick=one_of(each.label for each in (*options, _NONE)))
        return next((each for each in options if each.label == answer.get("pick")), None)

    def _ask(self, template: str, lines: Sequence[str], **fields: Json) -> Json:
        """All questions of one kind open alike, so a server reads the instructions and the intent only once."""
        assert self._model is not None
        if (asked := repr((lines, fields))) not in self._answers:
            instructions = Message("system", prompt(template, has_shots=self._model.techniques.shots))
            question, schema = Message("user", "\n".join((f"Request: {self._request.intent}", *lines))), record(fields)
            self._answers[asked] = {}
            with contextlib.suppress(EditError):
                self._answers[asked] = read_answer(self._model.ask([instructions, question], schema), schema)
        return self._answers[asked]

    def _look_again(self) -> None:
        """The model reads the clauses that are still in doubt."""
        doubted = {clause: each for clause, each in self._of.items() if each.doubt and not each.is_unclear}
        if not (self._model and doubted):
            return
        self._deps.progress("Asking the model about what is still open")
        stories = list(filter(self._is_story, doubted))
        self._copy([each for clause, each in doubted.items() if clause not in stories and not each.base.is_negated])
        for clause, reading in doubted.items():
            is_background = clause in stories and self._choices and not self._names_a_switch(clause)
            note = "the model read it as background" if is_background else self._settled(clause)
            if note is not None:
                reading.doubt, reading.note, reading.is_asked = "", note, True
                reading.spent |= self._left(clause)

    def _is_story(self, clause: Clause) -> bool:
        has_value = NAME.search(clause.bare) or not all(clause.quote(each).isalpha() for each in clause.mentions)
        if has_value or self._chosen(clause) or self._is_reason(clause):
            return False
        question = f'Is "{clause.text}" a requirement or background?'
        answer = self._ask("generate_sort", [question], pick=one_of(("background", "requirement")))
        return answer.get("pick") == "background"

    def _copy(self, readings: Sequence[_Reading]) -> None:
        """The model pairs the values that are left with retrieved keys. Left to write freely, it makes values up."""
        values = [need for each in readings for need in each.unplaced]
        values = [each for each in values if isinstance(each.value, str) or not self._options(each)]
        values += [need for each in readings for need in words_as_values(each.base)]
        taken = {each.key.name for option in self._choices.values() for each in option.settings}
        offered = pairs_for(self._request.intent, values, self._catalog, self._deps.knowledge.similarities)
        pairs = {
            self._deps.redactor.redact(option.label): (key, need, option)
            for key, need, option in offered
            if key.name not in taken and key.name not in self._rejected.get(need, ())
        }
        lines = list(dict.fromkeys(_line(key.name, key.about) for key, _, _ in pairs.values()))
        answer = self._ask("generate_fill", lines, set=list_of(one_of(pairs), most=_MOST_WRITTEN)) if pairs else {}
        used = [each.mention for each in self._choices]
        for key, need, option in (pairs[label] for label in answer.get("set", ())):
            if key.name in taken or need.mention in used:
                continue
            used.append(need.mention)
            # The model nearly always writes something, and a name under a stray key is not even worth suggesting.
            if option.is_guess and isinstance(need.value, str):
                continue
            taken |= {each.key.name for each in option.settings}
            reading = self._of[need.clause]
            reading.unplaced = [each for each in reading.unplaced if each is not need]
            reading.is_asked, reading.doubt = True, "" if option.is_guess else reading.doubt
            self._take(need, replace(option, label=key.name))

    def _settled(self, clause: Clause) -> str | None:
        """Its note, or None if it is still open. A small model would say of most things that they are done."""
        own, catalog = self._chosen(clause), self._catalog
        unread = set(NAME.findall(clause.bare)) - {each.value for each in own if isinstance(each.value, str)}
        if unread or self._of[clause].unplaced or any(each.is_guess for each in own.values()):
            return None
        if not own and self._is_reason(clause) and not self._names_a_switch(clause):
            return "it gives the reason for what follows"
        is_touched = any(
            need in own or len(option.accounts_for(clause, catalog) - catalog.neutral) > 1
            for need, option in self._choices.items()
            if option.is_copied and not option.is_guess and need.clause.sentence == clause.sentence
        )
        left = self._left(clause) - terms("min max" * (not clause.mentions))  # with no amount, "under" is no bound
        if not (is_touched and self._is_wording(left, clause)):
            return None
        return f"“{clause.words_for(left)}” is taken as wording" if left else ""

    def _is_reason(self, clause: Clause) -> bool:
        """In "X, so use 3 replicas" the user has said how X is to be met."""
        means = next((each for each in self._clauses if each.start > clause.start and each.joint != "with"), None)
        if not (means and self._request.intent[: means.start].endswith(", so ")):
            return False
        chosen = self._chosen(means).items()
        return any(need.kind or option.settings[0].key.choices for need, option in chosen if not option.practice)

    def _names_a_switch(self, clause: Clause) -> bool:
        """One that no chosen key is about."""
        done = {term for option in self._choices.values() for each in option.settings for term in each.key.terms}
        left = self._left(clause) - done
        return any(each and each <= left for each in self._catalog.switches)

    def _reconsider(self, need: Need, why: str) -> None:
        """If the key that the intent names cannot do it, one that it does not name is no substitute."""
        option, reading = self._choices.pop(need), self._of[need.clause]
        self._rejected.setdefault(need, set()).add(option.label)
        others = [each for each in self._options(need) if each.is_exact or not option.is_exact]
        told = f"{why}. " if self._model and self._model.techniques.feedback else ""
        may_move = need.kind and not (option.practice or option.is_copied)
        if not (may_move and self._decide(need, others, f'{told}Which does "{need.text}"?')):
            reading.doubt = why
            reading.unplaced += [need] if need.kind else []
        for clause in self._clauses:
            self._cover(clause)

    def _plan(self) -> Plan:
        try:
            plan = Plan(self._choices, self._request.draft)
        except ConflictError as conflict:
            is_one = conflict.needs[0].clause is conflict.needs[1].clause
            chosen = (each for each in conflict.needs if each in self._choices)
            guesses = [each for each in chosen if is_one or self._of[each.clause].is_asked]
            if not guesses:
                raise
            del self._choices[guesses[-1]]
            reading = self._of[guesses[-1].clause]
            reading.doubt, reading.is_unclear = "two of the values went to one key", True
            return self._plan()
        for setting, why in self._cures:
            plan.prefer(setting.key, setting.value, UNASKED, why)
        stated = (each.ceiling for each in self._targets if each.ceiling)
        plan.fit([*stated, *self._request.ceilings], self._request.prices)
        return plan

    def _judged(self, plan: Plan) -> tuple[Evaluation, dict[Need, str]]:
        """With the choices that are to blame, and why."""
        is_broken = bool(self._request.draft.rendered(Configuration(plan.settings)).violations)
        shown, blamed = effects_of(self._choices, plan, self._request)
        shown = {need: [target] for need, target in self._targets.items()} | shown
        requirements = []
        for clause, reading in self._of.items():
            predicates = tuple(each for need in shown if need.clause is clause for each in shown[need])
            if reading.file and not any(reading.file in each.path for each in predicates):
                reading.add_doubt(f"nothing goes into {reading.file}")
            note = "it asks for nothing" if reading.is_remark else reading.note
            if predicates or reading.doubt or note:
                decided_by: Decider = "model-choice" if reading.is_asked else "code"
                requirements.append(Requirement(clause.text, predicates, reading.doubt, note, decided_by))
        is_default = self._request.draft.form == "system" and not any(each.doubt for each in requirements)
        evaluation = Evaluation(
            Configuration(plan.settings),
            {name: entry.why for name, entry in plan.entries.items()},
            "model-choice" if self._cures or any(each.is_asked for each in self._of.values()) else "code",
            objections=[] if is_broken else list(blamed.values()),
            is_of_use=bool(self._choices) or is_default,
        )
        self._request.judge(evaluation, requirements)
        return evaluation, blamed

    def _cure(self, plan: Plan, failure: str) -> bool:
        if not (self._model and (options := list(plan.cures(failure)))):
            return False
        told = self._deps.redactor.redact(failure)[: self._model.profile.observation] * self._model.techniques.feedback
        self._deps.progress("Asking the model for a cure")
        if option := self._pick(f"It failed. {told}\nWhich change cures that?", options):
            self._cures += [(each, f"cures: {failure.splitlines()[0]}") for each in option.settings]
        return bool(option)


def _line(label: str, about: str) -> str:
    first = about.partition(". ")[0].replace("`", "")
    gist = first if len(first) <= _ABOUT_CHARACTERS else first[:_ABOUT_CHARACTERS].rpartition(" ")[0]
    return f"- {label} ({gist})" if about else f"- {label}"
