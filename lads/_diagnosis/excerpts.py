"""Cutting a container's settings down to the few lines that its errors may be about."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from lads._diagnosis.addresses import addresses, resolve
from lads._diagnosis.mentions import quoted_tokens
from lads._diagnosis.neighbourhood import called_by
from lads._diagnosis.scene import Trouble
from lads._diagnosis.settings import Setting, settings, whole
from lads._graph.graph import Graph
from lads._graph.pods import Container, containers
from lads._values.lines import Excerpt, Line

_MOST_LINES = 8
_MOST_NEARBY = 6
_LONGEST = 200
_PROGRAM = re.compile(r"\.(?:py|m?js|rb|php|pl|lua|html)$")
_PROGRAM_TEXT = re.compile(r"^\s*(?:import [\w., ]+(?:;|$)|from [\w.]+ import |def \w+\()", re.MULTILINE)
_SCRIPT = re.compile(r"\.(?:ba)?sh$|^(?:command|args)$")
_SAYS_NOTHING = re.compile(
    r"[\W_]*|(?:#|//|;).*|(?:/\w+)*/?(?:(?:ba)?sh|python3?)|-[a-z]?[cu]|fi|done|else|esac|\w+ \{"
)
_COMMON = {"the", "and", "for", "not", "error", "with", "from", "line", "file", "container", "code", "exits", "self"}


def excerpt(trouble: Trouble, errors: Sequence[str], facts: Sequence[str]) -> Excerpt | None:
    graph, told = trouble.graph, "\n".join((*errors, *facts))
    own = list(_lines(graph, trouble.container))
    editable = [line for line in own if line.holder.ref in graph.sources and not _is_program(line)]
    links = _links(editable, told, quoted_tokens(trouble))
    # A script is mostly sound code, so only a line of it that the error points at is in doubt.
    doubted = [line for line in editable if links[line] >= 2 or not _is_script(line)]
    best = max((links[line] for line in doubted), default=0)
    linked = (line for line in doubted if links[line] >= best / 4 or (links[line] and line.kind != "text"))
    chosen = sorted(linked, key=lambda line: -links[line])[:_MOST_LINES]
    if not chosen or not errors:
        return None
    others = [
        *((posixpath.basename(line.name), line) for line in own if line not in chosen),
        *((each.workload.name, line) for each in _neighbours(trouble) for line in _lines(graph, each)),
    ]
    about = "\n".join((told, *(line.text for line in chosen)))
    bearing = _links([line for _, line in others], about, [line.name for line in chosen if line.kind == "variable"])
    closest = sorted((each for each in others if bearing[each[1]] >= 0.5), key=lambda each: -bearing[each[1]])
    return Excerpt(
        tuple(line for line in own if line in chosen),
        tuple(errors),
        tuple(each for each in others if each in closest[:_MOST_NEARBY]),
        (*facts, *_surroundings(trouble, about)),
        trouble.container.field(),
        tuple(line for line in own if line in chosen and _mention(line, "\n".join(errors), ())),
    )


def _lines(graph: Graph, container: Container) -> Iterator[Line]:
    found: list[Line] = []
    for setting in settings(graph, container):
        holder, place = graph.get(setting.field.ref), setting.field
        if holder is None:
            continue
        if setting.kind == "file" or "\n" in setting.value:
            numbers = range(1, len(setting.value.splitlines()) + 1)
            found += (Line("text", setting.name, holder, (place,), number) for number in numbers)
        elif setting.kind == "variable":
            found.append(Line("variable", setting.name, holder, (place,)))
        elif found and _is_value_of(found[-1], setting):
            found[-1] = Line("option", setting.name, holder, (*found[-1].fields, place))
        elif setting.name != "workingDir":
            found.append(Line("option", setting.name, holder, (place,)))
    return (line for line in found if len(line.text) <= _LONGEST and not _SAYS_NOTHING.fullmatch(line.text))


def _is_value_of(last: Line, word: Setting) -> bool:
    is_bare_flag = last.kind == "option" and last.name == word.name and re.fullmatch(r"--?[\w.-]+", last.value)
    return bool(is_bare_flag and not word.value.startswith("-") and not _SAYS_NOTHING.fullmatch(last.value))


def _is_program(line: Line) -> bool:
    source = line.parts[0]
    return line.kind != "variable" and bool(_PROGRAM.search(line.name) or _PROGRAM_TEXT.search(source))


def _is_script(line: Line) -> bool:
    is_text = line.kind == "text"
    return is_text and bool(_SCRIPT.search(line.name) or line.parts[0].startswith("#!"))


def _words(text: str) -> set[str]:
    return {word.lower().rstrip("s") for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|\d{2,}", text)} - _COMMON


def _links(lines: Sequence[Line], told: str, tokens: Sequence[str]) -> dict[Line, float]:
    """How strongly the text points at each line: by its number, its name or value, or words that few others share."""
    said, words = _words(told), {line: _words(line.text) for line in lines}
    spread = Counter(word for each in words.values() for word in each)

    shared = {line: sum(1 / spread[word] for word in words[line] & said) for line in lines}
    return {line: _mention(line, told, tokens) + min(shared[line], 3) for line in lines}


def _mention(line: Line, told: str, tokens: Sequence[str]) -> int:
    is_named = line.kind == "variable" and whole(line.name).search(told)
    value = line.value.rpartition("=")[2].strip(" \"';") if line.kind != "variable" else line.value
    value = value.rpartition(" ")[2] if line.kind == "option" else value
    is_quoted = (len(value) > 2 and whole(value).search(told)) or any(whole(t).search(line.text) for t in tokens)
    return _citation(line, told) + 2 * bool(is_named) + 2 * bool(is_quoted)


def _citation(line: Line, told: str) -> int:
    """A parser names the line where it gave up, and the slip is there or in the line before."""

    def is_cited(place: str) -> bool:
        return line.kind == "text" and any(0 <= int(each) - line.number <= 1 for each in re.findall(place, told))

    if is_cited(rf"{re.escape(posixpath.basename(line.name))}(?::|\W{{1,3}}line:? +)(\d+)"):
        return 4
    return 2 * (is_cited(r"\bline:? +(\d+)") and not _is_program(line))


def _neighbours(trouble: Trouble) -> list[Container]:
    own = trouble.container
    alike = (each for each in trouble.scene.siblings(own)[:2] if each.image == own.image)
    beside = (each for each in containers(own.workload) if each.path != own.path)
    found = (*called_by(trouble.graph, own)[:2], *beside, *alike)
    return list({each.field(): each for each in found}.values())


def _surroundings(trouble: Trouble, about: str) -> Iterator[str]:
    """The ports and paths that a line could be corrected to."""
    namespace = trouble.workload.ref.namespace
    hosts = dict.fromkeys(each.host for each in addresses(trouble.settings) if each.host in about)
    for service in filter(None, (resolve(trouble.graph, host, namespace)[0] for host in hosts)):
        ports = ", ".join(str(port.get("port")) for _, port in service.items("spec", "ports"))
        yield f"the Service {service.name} has port {ports}"
    if trouble.mounts and re.search(r"no such file|not exist|not found|can't open|read-only|denied", about, re.I):
        yield f"mounted: {', '.join([path for mount in trouble.mounts for path in mount.files or [mount.at]][:8])}"
