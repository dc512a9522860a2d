"""The brief: what an engineer would open first, cut to the model's budget. Each part is redacted before it is cut."""

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from lads._agent.edits import edits_in_words
from lads._agent.excerpts import Excerpt, excerpts, words_of
from lads._agent.fix_answers import Lines, narrowed, numbered
from lads._agent.model import Model
from lads._agent.tools import Toolbox
from lads._evidence.collect import as_source
from lads._evidence.redaction.redactor import Redactor
from lads._knowledge.shots import nearest_shots, shot_in_words
from lads._kube.graph import Graph
from lads._kube.neighbours import related
from lads._kube.pods import owner, root_of
from lads._rules.digest import cut_middle, evidence_summary, fit_to_budget
from lads._rules.logs import is_trouble
from lads._rules.snapshot import changes
from lads._values.edits import ObjectField, Shot, as_record
from lads._values.findings import Finding
from lads._values.incidents import Evidence, Incident, Symptom
from lads._values.objects import Location, Ref, Resource
from lads._verify.dependencies import LastChange

_OBJECTS = 40
_FILES_BY_WORD = 5
# What a symptom depends on, and no source holds.
_SURROUNDINGS = {
    "unschedulable": ("Node",),
    "claim-pending": ("StorageClass", "PersistentVolume"),
    "pods-refused": ("ResourceQuota", "LimitRange", "Namespace"),
}


@dataclass(frozen=True)
class Problem:
    """`told` is what a person added, and `tried` the edits that have failed so far, with the reason."""

    incident: Incident
    evidence: Evidence
    symptoms: Sequence[Symptom]
    findings: Sequence[Finding]
    told: Sequence[str] = ()
    tried: Sequence[str] = ()
    offers_edits: bool = True
    """Whether the hints hold the rules' edits."""

    @property
    def complaint(self) -> str:
        quotes = (line for finding in self.findings for line in finding.evidence[:4])
        lines = (self.incident.description, *self.told, *dict.fromkeys(quotes), *self.incident.evidence.output)
        return "\n".join(filter(None, lines))


def brief(
    problem: Problem, tools: Toolbox, model: Model, shots: Sequence[Shot], last_change: LastChange
) -> tuple[str, Lines]:
    """The text, and for a small model the lines that it may correct."""
    incident, redactor, workspace = problem.incident, tools.redactor, tools.workspace
    budget, is_large = model.profile.brief, model.profile.is_large
    graph = Graph(workspace.objects, incident.evidence.objects)
    sick = suspects(problem, graph)
    ranked = with_neighbours(sick, graph) if model.techniques.neighbours else sick

    said = redactor.redact("\n".join(filter(None, (incident.description, *incident.evidence.output))))
    violations = [
        " ".join(filter(None, (f"{each.location}:" if each.location else "", str(each.ref or ""), each.message)))
        for finding in problem.findings
        for each in finding.violations
    ]
    seen = evidence_summary(problem.evidence, problem.symptoms, redactor, budget // 3, sick, has_all_logs=is_large)
    parts = {
        "Report": cut_middle(said, model.window // 4 if is_large else budget // 4),
        "A person adds": redactor.redact("\n".join(problem.told)),
        "Failed checks": fit_to_budget(map(redactor.redact, violations), budget // 6),
        "What the cluster shows": seen,
        "Status": fit_to_budget(map(redactor.redact, _statuses(graph, ranked)), budget // 12) * is_large,
        "What changed lately": fit_to_budget(_history(graph, sick, tools, last_change), budget // 8),
        "Hints from rules, which may be wrong": fit_to_budget(
            map(redactor.redact, _hints(problem, graph, redactor)), budget // 8
        ),
    }
    clues = "\n".join((parts["Report"], parts["A person adds"], parts["Failed checks"], _errors(seen)))
    parts["Documentation"] = fit_to_budget(_docs(problem, clues, tools, model), budget // 8)
    examples = nearest_shots(shots, problem.findings, clues) if model.techniques.shots else []
    parts["An earlier, other incident"] = fit_to_budget(map(shot_in_words, examples), budget // 8)
    tools.cited += (f"shot {shot.name}" for shot in examples)

    left = max(budget - sum(map(len, parts.values())), budget // 2) if is_large else budget // 3
    outside = fit_to_budget(_outside_the_sources(problem, graph, ranked, tools), left // 4, "\n---\n") * is_large
    shown = _sources(problem, tools, ranked, len(sick), clues, left - len(outside), is_large=is_large)
    tools.cited += (each.file for each in shown)
    if not is_large:
        text, lines = numbered(shown)
        lines = narrowed(lines, problem.findings, workspace.objects)
        if any(line.word for line in lines.values()):
            parts = {"Task": 'For "corrected", give only the new name or value.', **parts}
        # A small model heeds most what it read last.
        return joined({"Files": text, **dict(reversed(parts.items()))}), {
            redactor.redact(key): lines[key] for key in lines
        }
    parts["Source files"] = "\n\n".join(map(str, shown))
    parts["As rendered"] = fit_to_budget(_rendered(graph, sick, shown, tools), budget // 5, "\n---\n")
    parts["On the cluster, and not in the sources"] = outside
    parts["The rest"] = _map(tools, shown, budget // 12)
    return joined(parts), {}


def _errors(seen: str) -> str:
    """A program's own errors, if it logs any. A failed probe is then only their echo."""
    return "\n".join(line for line in seen.splitlines() if line.startswith("  ") and is_trouble(line)) or seen


def with_neighbours(sick: Sequence[Ref], graph: Graph) -> list[Ref]:
    return list(dict.fromkeys((*sick, *(item.ref for item in related(graph, sick)), *graph.sources)))[:_OBJECTS]


def suspects(problem: Problem, graph: Graph) -> list[Ref]:
    """What is found at fault, what is reported, and what the report or an erring log is about."""
    fields = (each.target for finding in problem.findings for each in finding.suspects)
    words = set(re.findall(r"[a-z0-9][a-z0-9.-]*[a-z0-9]", f"{problem.complaint}".lower()))
    erring = {log.pod for log in problem.evidence.logs if any(map(is_trouble, log.text.splitlines()[-20:]))}
    refs = (
        *(finding.target for finding in problem.findings),
        *problem.incident.reported,
        *(each.ref for each in problem.symptoms),
        *(each.ref for each in fields if isinstance(each, ObjectField)),
        *(ref for ref in graph.sources if ref.name in words and ref.kind != "Namespace"),
        *(root_of(item, graph.live) for item in graph.live.values() if item.kind == "Pod" and item.name in erring),
    )
    return [ref for ref in dict.fromkeys(refs) if graph.get(ref) and ref.kind != "Namespace"][: _OBJECTS // 2]


def _statuses(graph: Graph, refs: Iterable[Ref]) -> Iterator[str]:
    wanted = set(refs)
    for item in graph.live.values():
        if item.kind == "Pod" and root_of(item, graph.live) in wanted:
            statuses = [status for _, status in item.items("status", "containerStatuses")]
            ready, restarts = (sum(each.get(key) or 0 for each in statuses) for key in ("ready", "restartCount"))
            yield f"{item.ref}: {item.get('status', 'phase')}, {ready} of {len(statuses)} ready, {restarts} restarts"


def _history(graph: Graph, sick: Sequence[Ref], tools: Toolbox, last_change: LastChange) -> Iterator[str]:
    redactor = tools.redactor
    for item in filter(None, map(graph.sources.get, sick[:3])):
        # A secret is known by the name beside it, so whole objects are redacted before they are compared.
        own = (item, *(each for each in graph.live.values() if owner(each) == item.ref and each.kind != "Pod"))
        source, *revisions = (Resource(each.ref, redactor.redact_data(each.body)) for each in own)
        yield from (f"{item.ref}: {change.fact}" for change in changes(Graph([source], revisions), source)[:4])
    files = [file for ref in sick[:6] for file in tools.workspace.sources_of(ref) if file in tools.workspace.repo_files]
    if found := last_change(list(dict.fromkeys(files))):
        commit, before = found
        for text in before.values():
            redactor.learn_text(text)
        yield redactor.redact(f"The last commit to these files is {commit}")
        for file, text in ((file, text) for file, text in before.items() if text):
            sides = redactor.redact_file(file, text).splitlines(), tools.text(file).splitlines()
            yield "\n".join((file, *list(difflib.unified_diff(*sides, lineterm="", n=1))[2:]))


def _hints(problem: Problem, graph: Graph, redactor: Redactor) -> Iterator[str]:
    objects = list(graph.sources.values())
    for reading in (each for finding in problem.findings for each in (finding, *finding.rivals[:2])):
        if reading.layer != "unknown":
            if reading.handling.abstention or all(each.message not in reading.summary for each in reading.violations):
                yield f"{reading.target}: {reading.summary}. {reading.handling.abstention}".strip()
            for candidate in reading.handling.candidates[: 2 * problem.offers_edits]:
                edits = edits_in_words([as_record(edit, objects) for edit in candidate.edits], redactor)
                yield f"Perhaps {edits} ({candidate.origin})"
    yield from (f"Already tried: {each}" for each in problem.tried)


def _docs(problem: Problem, clues: str, tools: Toolbox, model: Model) -> Iterator[str]:
    """A large model knows the bundled notes already."""
    if not model.techniques.docs:
        return
    # A check names its fault exactly, and prose that merely resembles its message would mislead.
    has_notes = not (model.profile.is_large or all(finding.violations for finding in problem.findings))
    objects = {item.ref: item for item in tools.workspace.objects}
    faults = (each for finding in problem.findings for each in finding.violations)
    fields = [(objects[each.ref], each.path) for each in faults if each.ref in objects and each.path][:1]
    passages = [tools.knowledge.field(item.api_version, item.kind, path) for item, path in fields]
    for passage in filter(None, (*passages, *tools.knowledge.about(clues, has_notes=has_notes))):
        tools.cited.append(passage.source)
        yield tools.redactor.redact(f"{passage.title}: {' '.join(passage.text.split())}")


def _sources(
    problem: Problem, tools: Toolbox, ranked: Sequence[Ref], sick: int, clues: str, budget: int, *, is_large: bool
) -> list[Excerpt]:
    workspace = tools.workspace
    weights: dict[Location, float] = {}
    for rank, ref in enumerate(ranked):
        weight = 1 / (1 + rank / 8) if rank < sick else 0.7 / (1 + (rank - sick) / 4)
        place = workspace.locate(ref)
        for file in workspace.sources_of(ref):
            chart = workspace.chart_file(file)
            # Of someone else's chart, only what the errors name is worth its tokens.
            share = 0.0 if chart and not chart.is_own and file not in workspace.files else 1.0
            share *= 0.5 if chart and chart.is_template and not is_large else 1
            places = {Location(file): weight * share}
            if place and place.file == file and not chart:
                places = {Location(file): weight / 8, place: weight}
            weights |= {key: max(value, weights.get(key, 0)) for key, value in places.items()}
    anchors = [each.location for finding in problem.findings for each in finding.violations if each.location]
    weights |= {Location(each.file): weights.get(Location(each.file)) or 1.0 for each in anchors}
    fields = (each.target for finding in problem.findings for each in finding.suspects[:4])
    anchors += filter(None, (workspace.locate(each.ref, each.path) for each in fields if isinstance(each, ObjectField)))
    readable = {*workspace.repo_files, *(workspace.fetched_files if is_large else ())}
    others = [file for file in workspace.files if Location(file) not in weights and file in readable]
    weights |= {Location(file): 0.3 for file in _holding_rare_words(others, clues, tools)}
    weights |= {Location(file): 0.05 for file in others[:_OBJECTS] if Location(file) not in weights}
    if is_large:
        weights |= {
            Location(file): weights.get(Location(file), 0.0) for file in _of_the_charts(weights, readable, tools)
        }
    texts = {file: tools.text(file) for file in dict.fromkeys(each.file for each in weights) if file in readable}
    if problem.findings and problem.findings[0].target.kind == "File":
        # Sources that do not render say nothing of which files are behind them.
        near = (file for file in workspace.repo_files if file.endswith((".yaml", ".yml", ".tpl")) and file not in texts)
        for file in _holding_rare_words(list(near)[:2000], clues, tools):
            texts[file], weights[Location(file)] = tools.text(file), 0.3
    return excerpts(texts, weights, anchors, clues, budget)


def _of_the_charts(weights: Iterable[Location], readable: set[str], tools: Toolbox) -> list[str]:
    charts = {chart.chart for each in weights if (chart := tools.workspace.chart_file(each.file))}
    files = (f"{chart}/{name}".removeprefix("./") for chart in sorted(charts) for name in ("values.yaml", "README.md"))
    return [file for file in files if file in readable]


def _holding_rare_words(files: Sequence[str], clues: str, tools: Toolbox) -> list[str]:
    wanted = words_of(clues)
    found = {file: words_of(f"{file} {tools.workspace.read(file)}") & wanted for file in files}
    counts = {word: sum(word in words for words in found.values()) for word in wanted}
    scores = {file: sum(1 / counts[word] for word in words) for file, words in found.items() if words}
    return sorted(scores, key=lambda file: -scores[file])[:_FILES_BY_WORD]


def _rendered(graph: Graph, sick: Sequence[Ref], shown: Sequence[Excerpt], tools: Toolbox) -> Iterator[str]:
    """Only where layers or templates make the object hard to tell from the files that are shown."""
    whole = {each.file for each in shown if each.is_whole}
    for item in filter(None, map(graph.sources.get, sick[:3])):
        files = tools.workspace.sources_of(item.ref)
        if len(files) > 1 and not whole.issuperset(files):
            yield tools.yaml(item.body).rstrip()


def _outside_the_sources(problem: Problem, graph: Graph, ranked: Sequence[Ref], tools: Toolbox) -> Iterator[str]:
    kinds = {kind for each in problem.symptoms for kind in _SURROUNDINGS.get(each.code, ())}
    around = (ref for ref in graph.live if ref.kind in kinds)
    for ref in dict.fromkeys((*ranked[:3], *around, *ranked)):
        item = graph.live.get(ref)
        is_stock = ref.name == "kube-root-ca.crt" or (ref.kind, ref.name) == ("ServiceAccount", "default")
        if item and ref not in graph.sources and owner(item) not in graph.live and not is_stock:
            keys = f"{ref} exists, with the keys {', '.join(item.map('data'))}"
            yield keys if ref.kind == "Secret" else tools.yaml(_essentials(item)).rstrip()


def _essentials(item: Resource) -> dict[str, object]:
    status = {key: value for key, value in item.map("status").items() if key in ("allocatable", "used", "phase")}
    return {**as_source(item), **({"status": status} if status else {})}


def _map(tools: Toolbox, shown: Sequence[Excerpt], budget: int) -> str:
    workspace, files = tools.workspace, {each.file for each in shown}
    spaces: dict[str, list[str]] = {}
    for item in workspace.objects[:200]:
        spaces.setdefault(item.ref.namespace or "the cluster", []).append(str(item.ref))
    others = [file for file in dict.fromkeys((*workspace.files, *workspace.repo_files)) if file not in files]
    lines = [
        f"The sources render, in {name}: {fit_to_budget(refs, budget // 2, ', ')}" for name, refs in spaces.items()
    ]
    lines += [f"Other files: {fit_to_budget(others, budget // 2, ', ')}"] if others else []
    lines += (f"Could not be rendered: {layer}" for layer in workspace.unresolved_layers[:3])
    return fit_to_budget(map(tools.redactor.redact, lines), budget * 2)


def joined(parts: Mapping[str, str]) -> str:
    return "\n\n".join(f"--- {title} ---\n{text}" for title, text in parts.items() if text)
