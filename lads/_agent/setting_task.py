"""A fault that a program reports in its log, as a small model's task. It names a setting, and code does the rest.

A small model copies what it is shown, and repeats what it has said. So it first sees little but the errors, and
answers the same question several times. Only if that fails is it shown the other settings and the program's help.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from lads._agent.answers import TEXT, one_of, record
from lads._agent.brief import joined, suspects, with_neighbours
from lads._agent.fix_task import FixTask, is_firm
from lads._agent.loop import AGAIN
from lads._agent.model import Model, Profile, prompt
from lads._agent.programs import (
    blamed_settings,
    complaint_as_probes,
    failing_programs,
    logs_shown,
    names_in,
    options_shown,
    settings_shown,
)
from lads._agent.rule_pass import RulePass
from lads._agent.settings import Clues, Offer, offers
from lads._knowledge.shots import nearest_shots, shot_in_words
from lads._kube.graph import Graph
from lads._kube.pods import Container
from lads._rules.digest import cut_middle, fit_to_budget
from lads._rules.logs import shape
from lads._values.edits import as_record
from lads._values.objects import Json
from lads._verify import programs
from lads._verify.verdicts import Proposal

_DRAWS = 4
_OFFERS_A_DRAW = 6
_CHECKS = 10
_TRIALS_AN_ATTEMPT, _TRIALS = 3, 5
_SHORT: Json = {**TEXT, "maxLength": 200}


class SettingTask(FixTask):
    """It has no `programs` where a check names the fault, since that is in a manifest."""

    def __init__(self, rules: RulePass, model: Model) -> None:
        super().__init__(rules, model)
        state, redactor = self.state, self._deps.redactor
        graph = Graph(state.workspace.objects, self._problem.incident.evidence.objects)
        sick = suspects(self._problem, graph)
        refs = with_neighbours(sick, graph) if model.techniques.neighbours else sick
        self.programs = (
            [] if self._whole.violations else failing_programs(graph, refs, state.evidence, state.symptoms, redactor)
        )
        self._report = redactor.redact(self._problem.incident.description)
        self._clues, self._names = Clues("", ""), list[str]()
        self._answers: list[Json] = []
        self._drawn: list[Json] = []
        # Where a rule knows that the cause lies elsewhere, the model gets little time to show otherwise.
        self._trials_left = 2 if all(map(is_firm, self._findings)) else _TRIALS
        self._offered: set[str] = set()

    def instructions(self, profile: Profile) -> str:
        return prompt("fix_setting", reasoning=self._model.techniques.reasoning)

    def brief(self, profile: Profile) -> str:
        deps, techniques, budget = self._deps, self._model.techniques, profile.brief
        errors = logs_shown(self.programs, self._report, budget // 6)
        blamed = blamed_settings(self.programs, deps.redactor, errors)
        if deps.run and techniques.docs and not blamed:
            blamed = programs.defaults_in(errors, deps.run, self.programs[0].container)
        passages = deps.knowledge.about(errors, has_notes=False) if techniques.docs else ()
        shots = nearest_shots(deps.shots(False), self._findings, errors) if techniques.shots else []
        self._tools.cited += (*(each.source for each in passages), *(f"shot {shot.name}" for shot in shots))
        manual = fit_to_budget((*map(shot_in_words, shots), *(each.text for each in passages)), budget // 4)
        self._clues, self._names = Clues(errors, deps.redactor.redact(manual)), names_in(errors, blamed)
        self._probes = tuple(complaint_as_probes(self.programs)) if deps.run else ()
        parts = {
            "Documentation": self._clues.manual,
            "A person adds": deps.redactor.redact("\n".join(deps.told)),
            "Set now": deps.redactor.redact("\n".join(blamed)),
            "Errors": errors,
        }
        return f"{joined(parts)}\n\nWhich setting fixes this?"

    def schema(self, profile: Profile) -> Json:
        """Every other answer must be about a name that the program has spelt."""
        name = one_of(self._names) if self._names and len(self._drawn) % 2 == 0 else _SHORT
        return record(
            {**({"fix": _SHORT} if self._model.techniques.reasoning else {}), "setting": name, "value": _SHORT}
        )

    def act(self, answer: Json) -> str | None:
        is_repeated = any(each | {"fix": ""} == answer | {"fix": ""} for each in self._drawn)
        self._drawn.append(answer)
        # With no trial to tell one guess from the next, another is not worth the wait.
        if self._deps.run and len(self._drawn) < _DRAWS and not is_repeated:
            return AGAIN
        is_first, found = not self._answers, self._new_offers(self._drawn)
        self._answers, self._drawn = [*self._answers, *self._drawn], []
        guess = self._answers[0]
        taken, why = self._sifted(list(found))
        for offer in taken[: min(_TRIALS_AN_ATTEMPT, self._trials_left)]:
            self._trials_left -= 1
            records = tuple(as_record(edit, self.state.workspace.objects) for edit in offer.edits)
            proposal = Proposal(self._whole, offer.made, records, found[offer], "small-model")
            proposal, verdict = self._tried(proposal)
            if is_over := self._weighed(found[offer], proposal, verdict) is None:
                break
            why = verdict.shown or verdict.remark
        else:
            is_over = self._deps.run is None or not (is_first and self._trials_left)
        self._words = f"{guess.get('fix', '')} Set {guess['setting']} to {guess['value']}.".strip()
        if is_over:
            return None
        more = self._more() if is_first else ""
        return "\n\n".join(
            filter(None, (f"That did not fix it. {cut_middle(why, 200)}", more, "Give another setting or value."))
        )

    def _new_offers(self, answers: Sequence[Json]) -> dict[Offer, str]:
        """With the model's words. First come those that several answers lead to, and each answer's likeliest."""
        votes, found = Counter[str](), dict[str, tuple[Offer, str]]()
        for answer in answers:
            ways = offers(self.state.workspace, self.programs, answer["setting"], answer["value"], self._clues)
            for rank, offer in enumerate(islice(ways, _OFFERS_A_DRAW)):
                if (diff := offer.edited.diff()) not in self._offered:
                    found.setdefault(diff, (offer, answer.get("fix", "")))
                    votes[diff] += _OFFERS_A_DRAW - rank
        self._offered.update(found)
        return dict(found[diff] for diff, _ in votes.most_common(_CHECKS))

    def _sifted(self, found: Sequence[Offer]) -> tuple[list[Offer], str]:
        """Those that the program's own check does not refuse, and its words on one that it does."""
        checked = [each for each in found if programs.can_check(each.program.container)]
        if self._deps.run is None or len(checked) < 2:
            return list(found), ""
        self._deps.progress(f"Letting the program check {len(checked)} edits")
        variants = [
            (Container(workload, each.program.container.path), each.edited.objects)
            for each in checked
            if (workload := each.edited.rendered(each.program.container.workload.ref))
        ]
        refused = {
            each: why for each, why in zip(checked, programs.refusals(self._deps.run, variants), strict=True) if why
        }
        if len(refused) == len(checked) and len({shape(why) for why in refused.values()}) == 1:
            refused = {}  # one refusal for all says more of the check than of the edits
        return [each for each in found if each not in refused], self._deps.redactor.redact(
            next(iter(refused.values()), "")
        )

    def _more(self) -> str:
        """The help is searched with the model's own words, which often have the idea and lack the name."""
        deps, errors, budget = self._deps, self._clues.errors, self._model.profile.brief
        containers = [each.container for each in self.programs]
        text = programs.help_of(deps.run, containers, deps.progress) if deps.run and self._model.techniques.docs else ""
        options = options_shown(text, " ".join((errors, *(" ".join(each.values()) for each in self._answers))))
        self._clues = replace(self._clues, manual="\n".join((self._clues.manual, *options)))
        self._names = names_in(errors, options) if options else self._names
        parts = {
            "Report": cut_middle(self._report, budget // 12),
            "All settings": settings_shown(self.programs, deps.redactor, errors, budget // 6),
            "From the program's help": "\n".join(options),
        }
        return joined(parts)
