"""`generate` with a small model, or none: settings are chosen among real keys until they account for every word.

Code takes a key that the words leave no doubt about. Otherwise the model picks one of a few. What is still open then,
it may call background, or copy from into a retrieved key. A clause is vouched for only if no value and no telling word
of it is left over.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lads._agent.model import Dependencies, Model
from lads._generate.amounts import amount_of, as_text
from lads._generate.arithmetic import is_ceiling, is_target, worked_out
from lads._generate.catalog import COUNTS
from lads._generate.ceilings import Ceiling, ceiling_of, fit
from lads._generate.drafts import Configuration
from lads._generate.effects import Effects, another_value
from lads._generate.fitting import sided, spelled
from lads._generate.judging import Commission, Judge, Judgement
from lads._generate.keys import Setting
from lads._generate.needs import (
    Need,
    clauses_in,
    counted_by,
    is_circumstance,
    is_denied,
    is_statement,
    may_be_denied,
    practices_called,
    values_of,
    words_of,
)
from lads._generate.options import Option, by_meaning, is_clear, options_for, related_keys
from lads._generate.plan import ConflictError, Plan
from lads._generate.predicates import LOAD, TOTAL, Predicate, Requirement
from lads._generate.questions import Questions
from lads._generate.quoting import names_in, pairs_for, words_as_values
from lads._generate.reading import Clause
from lads._generate.words import hinted, says, terms, vocabulary

_OPTIONS = 4
_NEARLY_BEST = 0.6
_SURELY_ALIKE, _NEARLY_AS_ALIKE = 0.48, 0.03
_SPARE_WORDS = 2
_NONE = Option("none", "")
_OF_AMOUNTS = "min max total request limit more fewer"


class Chooser:
    def __init__(self, commission: Commission, deps: Dependencies, judge: Judge, model: Model | None) -> None:
        self._commission, self._deps, self._judge, self._model = commission, deps, judge, model
        self._draft, self._catalog = commission.draft, commission.draft.catalog
        self._clauses = clauses_in(commission.intent, self._catalog)
        self._bases = [words_of(each, self._clauses, self._catalog) for each in self._clauses]
        self._choices: dict[Need, Option] = {}
        self._figures: list[Need] = []
        self._spent: dict[Clause | None, frozenset[str]] = dict.fromkeys(self._clauses, frozenset())
        self._doubts: dict[Clause | None, str] = {}
        self._remarks: set[Clause | None] = set()
        self._notes: dict[Clause | None, str] = {}
        self._asked: set[Clause | None] = set()
        self._rejected: dict[Need, set[str]] = {}
        self._questions = Questions(model, commission.intent) if model else None
        self._unplaced: list[Need] = []
        self._guesses: set[Need] = set()
        self._copied: set[Need] = set()
        self._unclear: set[Clause | None] = set()
        self._files: dict[Clause | None, str] = {}
        self._cures: list[tuple[Setting, str]] = []

    def choose(self) -> bool:
        """Whether every clause is accounted for. Raises ImpossibleError if the amounts do not add up."""
        needs: list[Need] = []
        for base in self._bases:
            needs += self._needs_of(base)
        for need in worked_out(needs, self._catalog):
            self._place(need)
        for base in self._bases:
            self._cover(base)
        self._look_again()
        return not self._doubts

    def attempt(self) -> None:
        """Renders and judges the choices, and chooses anew where that may help."""
        for _ in range(self._deps.max_attempts):
            plan = self._plan()
            judgement, blamed = self._judged(plan)
            for need, why in blamed.items():
                self._reconsider(need, why)
            if blamed:
                self._look_again()
            elif judgement.objections and not judgement.failed_running:
                blamed = {need: judgement.objections[0] for need in self._copied if need in self._choices}
                for need, why in blamed.items():
                    self._reconsider(need, why)
            if not (blamed or (judgement.failed_running and self._cure(plan, judgement.objections[0]))):
                return

    def _needs_of(self, base: Need) -> Iterator[Need]:
        assert base.clause is not None
        clause = base.clause
        for need, used in practices_called(base, self._clauses, self._catalog):
            for each, words in used.items():
                self._spent[each] |= words
            yield need
        # The "one" of "one Redis" is part of a practice's name.
        spoken = [each for each in clause.stated if frozenset() < terms(clause.quote(each)) <= self._spent[clause]]
        if any(is_denied(each, clause) for each in clause.stated if each not in spoken):
            self._doubts[clause] = "it denies a value, and lads cannot tell what is wanted in its place"
        if may_be_denied(clause, self._clauses):
            self._doubts[clause] = "the denial before it may or may not hold for it"
        self._unclear |= {clause} & self._doubts.keys()
        yield from (need for need in values_of(base, self._catalog) if need.stated not in spoken)

    def _place(self, need: Need) -> None:
        """Finds the key of a value."""
        if need.practice:
            self._choices[need] = Option(need.practice.name, need.practice.about, is_exact=True, practice=need.practice)
            return
        assert need.stated is not None
        self._spent[need.clause] |= terms(_OF_AMOUNTS) - (terms("more fewer") if not need.is_step else set())
        self._spent[need.clause] |= terms("spread split over" * need.is_total)
        self._spent[need.clause] |= terms("after" * (need.stated.kind == "seconds"))
        self._spent[need.clause] |= terms("when above over exceeds reaches" * (need.stated.kind == "percent"))
        for clause in self._spent:
            self._spent[clause] |= counted_by(need, self._catalog)
        if is_ceiling(need) or is_target(need):
            self._figures.append(need)
            self._spent[need.clause] |= terms("cpu memory cost latency p50 p99 median")
            return
        value = self._commission.intent[need.stated.start : need.stated.end]
        if need.stated.kind == "host" and any(each.get("data", value) for each in self._draft.start.objects):
            self._files[need.clause] = value
            return
        options = self._options(need)
        if need.stated.value == 1 and need.parts and not (options and options[0].is_exact):
            self._spent[need.clause] |= terms(" ".join(need.parts))  # "one head" only describes
        elif not self._decide(need, options, f'Which setting takes "{value}" in "{need.text}"?'):
            names = ", ".join(each.label for each in options[:3])
            why = f"{value} could be for {names}" if names and not self._model else f"no key was found for {value}"
            self._doubts.setdefault(need.clause, why)
            self._unplaced.append(need)
        elif self._is_by_unit_alone(need):
            guess = self._choices.pop(need).label
            self._doubts.setdefault(need.clause, f"{value} would fit {guess}, but no word says that it is meant")
            self._unplaced.append(need)

    def _is_by_unit_alone(self, need: Need) -> bool:
        """An upload of 50 MB is no memory limit."""
        assert need.clause and need.stated
        option, free = self._choices[need], terms(" ".join((_OF_AMOUNTS, *need.parts))) | vocabulary().neutral
        said = need.own & terms(need.clause.bare)
        is_vague = need.stated.kind in ("bytes", "percent", "seconds") or not option.is_exact
        return is_vague and not need.is_total and bool(said - free) and not said & self._accounts(option, need.clause)

    def _cover(self, base: Need) -> None:
        """Finds switches and practices for the words that the values left over."""
        clause, seen = base.clause, None
        assert clause is not None
        while (left := self._left(base)) and left != seen and clause not in self._doubts:
            seen, is_bare = left, not (clause.stated or self._chosen(clause))
            need = replace(base, own=left, is_negated="no" in left)
            options = [each for each in self._options(need) if self._accounts(each, clause) & left - {"no"}]
            # A switch that is loosely related, and on already, would only make the clause look done.
            loose = [each for each in options if not each.settings[0].is_in(self._catalog.values)]
            loose *= is_bare or bool(self._telling(clause, left))
            options = [each for each in options if each.is_exact or each in loose]
            if is_bare and self._model and not is_clear(options):
                alike = by_meaning(clause.text, self._catalog, self._deps.knowledge.similarities)
                labels = {each.label for each in options[:2]}
                options = [*options[:2], *[each for each in alike if each.label not in labels][:2]]
                if not options and is_circumstance(clause) and not self._telling(clause, left):
                    self._remarks.add(clause)
                    return
            elif self._model and not options and self._telling(clause, left):
                alike = by_meaning(_words_for(left, clause), self._catalog, self._deps.knowledge.similarities)
                options = [each for each in alike[:1] if each.practice and each.score >= _SURELY_ALIKE]
            self._decide(need, options, f'Which setting does "{clause.text}"?')
        words = _words_for(left, clause)
        if left and self._is_spare(clause, left):
            self._notes[clause] = f"“{words}” is taken as wording"
        elif left:
            rest = f"“{words}”" if self._chosen(clause) and words else "it"
            self._doubts.setdefault(clause, f"no setting was found for {rest}")

    def _left(self, base: Need) -> frozenset[str]:
        """The terms of a clause that no setting of its sentence accounts for."""
        clause, catalog = base.clause, self._catalog
        assert clause is not None
        left = _terms_in(catalog.without_aliases(clause.bare)) | (base.own & {"no"})
        free = catalog.own_terms | self._spent[clause] | vocabulary().neutral | terms("instance server")
        left -= free
        for need, option in self._choices.items():
            is_near = need.clause is not None and need.clause.sentence == clause.sentence
            if need.clause is clause or (is_near and not (base.is_negated or need.is_negated)):
                left -= self._accounts(option, clause) | terms(" ".join(need.parts) * bool(option.practice))
                left -= terms(need.stated.value if option.practice and need.stated else "")
            if need.clause is clause and (option.is_alike or (option.practice and is_statement(clause))):
                left &= (self._unmistakable(clause, left) if option.is_alike else frozenset()) - terms(option.about)
                left -= {"no"}
        # "So that it survives a restart" gives the reason for a setting that was made.
        if (
            clause.joint in ("so", "because")
            and not clause.stated
            and not self._chosen(clause)
            and left < base.own - free
        ):
            left = self._unmistakable(clause, left)
        is_idle = not (base.is_negated or clause.stated or self._chosen(clause))
        is_idle &= left <= terms(" ".join((*catalog.main, "max")))
        return frozenset() if clause in self._remarks or is_idle else left

    def _accounts(self, option: Option, clause: Clause) -> frozenset[str]:
        return option.accounts_for(f"no {self._catalog.without_aliases(clause.bare)}", self._catalog)

    def _unmistakable(self, clause: Clause, left: frozenset[str]) -> frozenset[str]:
        names = terms(" ".join(re.findall(r"(?<=\S )[A-Z]\w*|[A-Z]{2,}", clause.bare)))
        return left & (vocabulary().telling | names | {term for term in left if term.startswith("?")})

    def _telling(self, clause: Clause, left: frozenset[str]) -> frozenset[str]:
        """The words that could well ask for something."""
        values = (str(each) for key in self._catalog.keys.values() for each in key.choices)
        hinting = terms(" ".join(word for word in clause.bare.split() if hinted(word)))
        return self._unmistakable(clause, left) | left & (
            self._catalog.terms - {"only"} | terms(" ".join(values)) | hinting
        )

    def _is_spare(self, clause: Clause, left: frozenset[str]) -> bool:
        """A word or two that name nothing are mere wording. A small model, if asked, cannot tell any better."""
        chosen = self._chosen(clause)
        is_firm = any(each.is_exact for each in chosen) or bool(chosen and clause.stated)
        return bool(self._model) and is_firm and len(left) <= _SPARE_WORDS and not self._telling(clause, left)

    def _chosen(self, clause: Clause) -> list[Option]:
        return [option for need, option in self._choices.items() if need.clause is clause]

    def _options(self, need: Need) -> list[Option]:
        return [each for each in options_for(need, self._catalog) if each.label not in self._rejected.get(need, ())]

    def _decide(self, need: Need, options: Sequence[Option], question: str) -> bool:
        if self._deps.use_candidates and is_clear(options):
            self._choices[need] = options[0]
            return True
        offered = [*options[:_OPTIONS], _NONE]
        option = self._ask(need.clause, question, offered) if options and self._model else None
        if option and option is not _NONE:
            chosen = replace(need, practice=option.practice) if option.practice else need
            self._choices[chosen] = option
            if not _is_backed(option, options):
                self._guess(chosen, option)
        return option not in (None, _NONE)

    def _guess(self, need: Need, option: Option) -> None:
        self._guesses.add(need)
        self._doubts.setdefault(need.clause, f"the model took it to mean {option.label}, and that is a guess")

    def _ask(self, clause: Clause | None, question: str, options: Sequence[Option]) -> Option | None:
        assert self._questions is not None
        self._asked.add(clause)
        self._deps.progress(f"Asking the model about “{clause.text}”" if clause else "Asking the model for a cure")
        return self._questions.pick(question, options)

    def _look_again(self) -> None:
        """The model reads the clauses that are still in doubt."""
        bases = [each for each in self._bases if each.clause in self._doubts.keys() - self._unclear]
        if not (self._questions and bases):
            return
        self._deps.progress("Asking the model about what is still open")
        stories = [each for each in bases if self._is_story(each)]
        self._copy([each for each in bases if each not in stories and not each.is_negated])
        for base in bases:
            if base in stories and self._choices and not self._names_a_switch(self._left(base)):
                self._notes[base.clause] = "the model read it as background"
            elif not self._is_settled(base):
                continue
            self._asked.add(base.clause)
            del self._doubts[base.clause]
            self._spent[base.clause] |= self._left(base)

    def _is_story(self, base: Need) -> bool:
        assert base.clause and self._questions
        has_value = not all(base.clause.quote(each).isalpha() for each in base.clause.stated) or names_in(base.clause)
        is_open = not (has_value or self._chosen(base.clause) or self._is_reason(base.clause))
        return is_open and self._questions.is_background(base.text)

    def _values_left(self, base: Need) -> list[Need]:
        return [each for each in self._unplaced if each.clause is base.clause]

    def _copy(self, bases: Sequence[Need]) -> None:
        """The model pairs the values that are left with retrieved keys."""
        assert self._questions is not None
        values = [each for base in bases for each in self._values_left(base)]
        values = [
            each for each in values if (each.stated and isinstance(each.stated.value, str)) or not self._options(each)
        ]
        values += [each for base in bases for each in words_as_values(base)]
        taken = {each.key.name for option in self._choices.values() for each in option.settings}
        pairs = {
            pair.option.label: pair
            for pair in pairs_for(self._commission.intent, values, self._catalog, self._deps.knowledge.similarities)
            if pair.key.name not in taken and pair.key.name not in self._rejected.get(pair.need, ())
        }
        keys = dict.fromkeys(each.key for each in pairs.values())
        used = [each.stated for each in self._choices]
        for label in self._questions.write(list(keys), list(pairs)) if pairs else ():
            key, need, option, is_backed = pairs[label]
            if key.name in taken or need.stated in used:
                continue
            used.append(need.stated)
            # The model nearly always writes something, and a name under a stray key is not even worth suggesting.
            if not is_backed and need.stated and isinstance(need.stated.value, str):
                continue
            taken |= {each.key.name for each in option.settings}
            self._choices[need] = option = replace(option, label=key.name)
            self._unplaced = [each for each in self._unplaced if each is not need]
            self._copied.add(need)
            self._asked.add(need.clause)
            if not is_backed:
                del self._doubts[need.clause]
                self._guess(need, option)

    def _is_settled(self, base: Need) -> bool:
        """Code decides, since a small model says of most things that they are done."""
        clause, left = base.clause, self._left(base)
        assert clause is not None
        own = [need for need in self._choices if need.clause is clause]
        unread = names_in(clause) - {each.stated.value for each in own if each.stated}
        if unread or self._values_left(base) or self._guesses.intersection(own):
            return False
        if not own and self._is_reason(clause) and not self._names_a_switch(left):
            self._notes[clause] = "it gives the reason for what follows"
            return True
        near = [
            option
            for need, option in self._choices.items()
            if need in self._copied - self._guesses and need.clause and need.clause.sentence == clause.sentence
        ]
        is_touched = self._copied.intersection(own) or any(
            len(self._accounts(each, clause) - vocabulary().neutral - self._catalog.own_terms) > 1 for each in near
        )
        left -= terms("min max" * (not clause.stated))  # with no amount, "under" is no bound
        if not is_touched or len(left) > _SPARE_WORDS or self._telling(clause, left):
            return False
        self._notes[clause] = f"“{_words_for(left, clause)}” is taken as wording" * bool(left)
        return True

    def _is_reason(self, clause: Clause) -> bool:
        """In "X, so use 3 replicas" the user has said how X is to be met."""
        later = self._clauses[self._clauses.index(clause) + 1 :]
        means = next((each for each in later if each.joint != "with"), None)
        if not (means and means.joint == "so" and self._commission.intent[: means.start].endswith(", so ")):
            return False
        keyed = [need for need, option in self._choices.items() if need.clause is means and not option.practice]
        return any(need.stated or self._choices[need].settings[0].key.choices for need in keyed)

    def _names_a_switch(self, left: frozenset[str]) -> bool:
        """One that no chosen key is about."""
        done = {term for option in self._choices.values() for each in option.settings for term in each.key.terms}
        return any(each and each <= left - done for each in self._catalog.switches)

    def _reconsider(self, need: Need, why: str) -> None:
        """If the key that the intent names cannot do it, one that it does not name is no substitute."""
        option = self._choices.pop(need)
        self._rejected.setdefault(need, set()).add(option.label)
        others = [each for each in self._options(need) if each.is_exact or not option.is_exact]
        told = f"{why}. " * bool(self._model and self._model.techniques.feedback)
        if (
            option.practice
            or need in self._copied
            or not (need.stated and self._decide(need, others, f'{told}Which does "{need.text}"?'))
        ):
            self._doubts[need.clause] = why
            self._unplaced += [need] * bool(need.stated)
        for base in self._bases:
            self._cover(base)

    def _plan(self) -> Plan:
        try:
            plan = Plan(self._choices, self._catalog)
        except ConflictError as conflict:
            is_one = conflict.needs[0].clause is conflict.needs[1].clause
            guesses = [
                each for each in conflict.needs if each in self._choices and (is_one or each.clause in self._asked)
            ]
            if not guesses:
                raise
            del self._choices[guesses[-1]]
            self._doubts[guesses[-1].clause] = "two of the values went to one key"
            self._unclear.add(guesses[-1].clause)
            return self._plan()
        for setting, why in self._cures:
            plan.prefer(setting.key, setting.value, Need(why), why)
        fit(plan, [*self._ceilings().values(), *self._commission.ceilings], self._draft, self._commission.prices)
        return plan

    def _ceilings(self) -> dict[Need, Ceiling]:
        return {need: ceiling_of(need) for need in self._figures if is_ceiling(need)}

    def _judged(self, plan: Plan) -> tuple[Judgement, dict[Need, str]]:
        """With the choices that are to blame, and why."""
        blamed: dict[Need, str] = {}
        predicates = {need: [_bound(need)] for need in self._figures}
        if broken := self._draft.rendered(Configuration(plan.settings)).violations:
            for need, option in self._choices.items():
                others = [each.setting for each in plan.entries.values() if each.need is not need]
                if not (blamed or self._draft.rendered(Configuration(others)).violations):
                    blamed[need] = f"with {option.label} it does not render: {broken[0].message[:200]}"
        else:
            effects = Effects(plan, self._draft)
            for need, option in self._choices.items():
                predicates[need] = effects.predicates(need, option)
                is_off_already = need.is_negated and all(each.is_in(self._catalog.values) for each in option.settings)
                if not (predicates[need] or option.practice or is_off_already):
                    blamed[need] = f"{option.label} does not show in the rendering"
                elif not (option.is_exact or option.practice or need.stated or need.is_negated):
                    changes = [change for each in option.settings for change in effects.of.get(each.key.name, ())]
                    if why := next(self._judge.forbidden(changes), ""):
                        blamed[need] = f"{option.label} is forbidden: {why}"
        for clause, file in self._files.items():
            if not any(file in each.path for need in predicates if need.clause is clause for each in predicates[need]):
                self._doubts.setdefault(clause, f"nothing goes into {file}")
        requirements = [
            Requirement(
                clause.text,
                tuple(each for need, found in predicates.items() if need.clause is clause for each in found),
                self._doubts.get(clause, ""),
                "it asks for nothing" if clause in self._remarks else self._notes.get(clause, ""),
                "model-choice" if clause in self._asked else "code",
            )
            for clause in self._clauses
        ]
        judgement = Judgement(
            Configuration(plan.settings),
            {name: entry.why for name, entry in plan.entries.items()},
            "model-choice" if self._asked else "code",
            objections=list(blamed.values()) * (not broken),
            is_of_use=bool(self._choices) or (self._draft.form == "system" and not self._doubts),
        )
        shown = [each for each in requirements if each.predicates or each.doubt or each.remark]
        return self._judge.judge(judgement, shown), blamed

    def _cure(self, plan: Plan, failure: str) -> bool:
        """The model may change a size, a count, or a key that the failure speaks of, if the intent leaves it open."""
        options = []
        for knob in self._catalog.matching(f"*.resources.memory|*.resources.cpu|{COUNTS}"):
            keys = [key for key in sided(knob, ()) if amount_of(plan.value(key))]
            for word, times in {"raise": 2, "lower": 0.5}.items() if keys and not any(map(plan.is_firm, keys)) else ():
                amounts = [(amount_of(plan.value(key)) or 0) * times for key in keys]
                amounts = [float(int(each)) for each in amounts] if knob.kind == "number" else amounts
                settings = tuple(Setting(key, spelled(key, each)) for key, each in zip(keys, amounts, strict=True))
                options += [Option(f"{word} {knob.name}", "", settings)] * all(amounts)
        related = (key for key in related_keys(failure, self._catalog) if key.kind in ("flag", "choice"))
        for key in [key for key in related if not plan.is_firm(key) and plan.value(key) is not None][:2]:
            setting = Setting(key, another_value(Setting(key, plan.value(key))))
            options.append(Option(f"{key.name}={as_text(setting.value)}", key.about, (setting,)))
        if not (self._model and options):
            return False
        told = self._deps.redactor.redact(failure)[: self._model.profile.observation] * self._model.techniques.feedback
        option = self._ask(None, f"It failed. {told}\nWhich change cures that?", [*options, _NONE])
        self._cures += [(each, f"cures: {failure.splitlines()[0]}") for each in (option.settings if option else ())]
        return bool(option and option.settings)


def _terms_in(text: str) -> frozenset[str]:
    """With a mark for what has no terms and yet says something: a digit, a sign, another script."""
    return terms(text) | {f"?{each}" for each in re.findall(r"\b\d\w*|[^\W\x00-\x7f]+|[<>≤≥]", text)}


def _words_for(wanted: frozenset[str], clause: Clause) -> str:
    return " ".join(word for word in re.findall(r"[^\s\0]+", clause.bare) if _terms_in(word) & wanted)


def _is_backed(option: Option, options: Sequence[Option]) -> bool:
    """Whether retrieval, which knows nothing of the model's pick, speaks for it too."""
    best = max(each.score for each in options if each.is_alike == option.is_alike)
    if option.is_alike:
        return option.score >= max(_SURELY_ALIKE, best - _NEARLY_AS_ALIKE)
    return option.score >= best - _NEARLY_BEST


def _bound(need: Need) -> Predicate:
    assert need.stated is not None
    if is_ceiling(need):
        return Predicate(TOTAL, ceiling_of(need).resource, "<=", f"{need.stated.value:.15g}")
    if need.stated.kind == "rate":
        return Predicate(LOAD, "per_second", ">=", f"{need.stated.value:.15g}")
    return Predicate(
        LOAD, "p50_ms" if says("p50|median", need.text) else "p99_ms", "<=", f"{need.stated.value * 1000:g}"
    )
