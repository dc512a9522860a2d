"""A fault that a program reports in its log, as a small model's task. It names a setting, and code does the rest."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from lads._agent.answers import TEXT, list_of, record
from lads._agent.brief import joined, suspects, with_neighbours
from lads._agent.fix_task import FixTask
from lads._agent.model import Profile, prompt
from lads._agent.programs import (
    Program,
    complaint_as_probes,
    failing_programs,
    logs_shown,
    options_shown,
    settings_shown,
)
from lads._agent.settings import Clues, Offer, offers
from lads._knowledge.shots import nearest_shots, shot_in_words
from lads._kube.graph import Graph
from lads._kube.pods import Container
from lads._rules.digest import ends, fitted
from lads._values.edits import as_record
from lads._values.objects import Json
from lads._verify import programs
from lads._verify.verdicts import Proposal

_CURES = 3
_OFFERS_A_CURE = 5
_TRIALS_AN_ANSWER = 3


class SettingTask(FixTask):
    _told_of = Clues("", "")

    @cached_property
    def programs(self) -> list[Program]:
        """None where a check names the fault, since that is in a manifest."""
        graph = Graph(self.state.workspace.objects, self._problem.incident.evidence.objects)
        sick = suspects(self._problem, graph)
        refs = with_neighbours(sick, graph) if self._model.techniques.neighbours else sick
        return (
            []
            if self._whole.violations
            else failing_programs(graph, refs, self.state.evidence, self.state.symptoms, self._deps.redactor)
        )

    @cached_property
    def _offered(self) -> set[str]:
        return set()

    def instructions(self, profile: Profile) -> str:
        return prompt("fix_setting", reasoning=self._model.techniques.reasoning)

    def brief(self, profile: Profile) -> str:
        deps, techniques, budget = self._deps, self._model.techniques, profile.brief
        report = deps.redactor.redact("\n".join((self._problem.incident.description, *deps.told)).strip())
        logs = logs_shown(self.programs, report, budget // 6)
        options = options_shown(self._help(), logs) if techniques.docs else ""
        passages = deps.knowledge.about(logs, has_notes=False) if techniques.docs else ()
        shots = nearest_shots(deps.shots(False), self._findings, logs) if techniques.shots else []
        self._tools.cited += (*(each.source for each in passages), *(f"shot {shot.name}" for shot in shots))
        documents = fitted((deps.redactor.redact(each.text) for each in passages), budget // 8)
        self._told_of = Clues(logs, f"{options}\n{documents}")
        self._probes = tuple(complaint_as_probes(self.programs)) if deps.run else ()
        # A small model heeds most what it read last.
        parts = {
            "Settings now": settings_shown(self.programs, deps.redactor, f"{report}\n{logs}", budget // 4),
            "An earlier, other incident": fitted(map(shot_in_words, shots), budget // 8),
            "Documentation": documents,
            "From the program's help": options,
            "Report": ends(report, budget // 8),
            "Errors": logs,
        }
        return joined(parts)

    def _help(self) -> str:
        if self._deps.run is None:
            return ""
        return programs.help_of(self._deps.run, [each.container for each in self.programs], self._deps.progress)

    def schema(self, profile: Profile) -> Json:
        cures = list_of(record({"setting": TEXT, "value": TEXT}), most=_CURES)
        return record({**({"cause": TEXT} if self._model.techniques.reasoning else {}), "cures": cures})

    def act(self, answer: Json) -> str | None:
        cause, cures = " ".join(answer.get("cause", "").split()), answer["cures"]
        if not cures:
            return None
        named = ", or ".join(f"{each['setting']} to {each['value']}" for each in cures)
        self._words = self._words or f"{cause} Set {named}.".strip()
        found = [
            offer
            for each in cures
            for offer in islice(
                offers(self.state.workspace, self.programs, *each.values(), self._told_of), _OFFERS_A_CURE
            )
            if offer.edited.diff() not in self._offered and not self._offered.add(offer.edited.diff())
        ]
        taken, why = self._sifted(found)
        for offer in taken[:_TRIALS_AN_ANSWER]:
            records = tuple(as_record(edit, self.state.workspace.objects) for edit in offer.edits)
            proposal = Proposal(self._whole, lambda _, edited=offer.edited: edited, records, cause, "small-model")
            proposal, verdict = self._tried(proposal)
            if self._weighed(cause, proposal, verdict) is None:
                return None
            why = verdict.shown or verdict.remark
        # With no trial to tell one guess from the next, another is not worth the wait.
        if self._deps.run is None:
            return None
        return f"That did not cure it. {ends(why, 300)}\nGive other settings or values than before."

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
            id(each): why for each, why in zip(checked, programs.refusals(self._deps.run, variants), strict=True) if why
        }
        return [each for each in found if id(each) not in refused], self._deps.redactor.redact(
            next(iter(refused.values()), "")
        )
