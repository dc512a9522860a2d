"""Swaps secrets for placeholders, and back."""

import contextlib
import dataclasses
import json
import os
import re
import traceback
from collections.abc import Callable, Container, Iterable, Iterator
from contextvars import ContextVar
from itertools import takewhile
from typing import Any, Literal, Self, TypeVar, cast, get_origin

from lads._evidence.redaction import manifests, naming
from lads._evidence.redaction.naming import KnownValues, Span
from lads._evidence.redaction.patterns import assigned_secrets, literal_parts, random_words, shaped_secrets
from lads._values.errors import LadsError, ServiceError
from lads._values.incidents import Incident
from lads._values.objects import LAST_APPLIED, FieldPath, Resource, leaves

SECRET_PLACEHOLDER = re.compile(r"<secret-\d{1,9}>")
_LINE_OF_A_VALUE = re.compile(r"\S(?:[^\r\n]*\S)?")
_KEY_BEFORE = re.compile(r"""([\w.-]++)["']?[:=][ ]*+["']?$""")
_BASE64 = re.compile(r"(?<![\w+/])(?=[a-z0-9+/]*+[A-Z])[A-Za-z0-9+/]{16,}+={0,2}")
_CONNECTION_URL = re.compile(r"(?!http)[a-z0-9+]++://[\w.-]*+:[^\s@]++@[\w.:,-]++(?:/[\w/-]*+)?(?:\?[\w=&.-]*+)?")
_HUNK = re.compile(r"^@@ ", re.MULTILINE)
_ENV_LINE = re.compile(r"[\w.-]++=")
_VALUE_ON_A_LINE = re.compile(
    r"^\ufeff?+[ \t]*+(?:(?:export )?[A-Za-z_][\w.-]*+=(?![=\s]|\Z))?+(?!# )(\S(?:[^\r\n]*\S)?)", re.M
)
_KIND = re.compile(r"^kind:", re.MULTILINE)
_DEFINITION = re.compile(r"^kind: CustomResourceDefinition", re.MULTILINE)
_ONE_WORD = re.compile(r"[\w.-]{0,15}|[a-z0-9.-]+")  # teaches nothing that its shape would not show again
_SHORTEST_TEXT = 4
_SHORTEST_CREDENTIAL = 12
_LONGEST_MARGIN = 300
# Python words these itself, from names and types. Any other message may quote the data at hand.
_ABOUT_CODE = (AttributeError, ImportError, NameError, RecursionError, TypeError)

_Record = TypeVar("_Record")
_running: ContextVar["Redactor | None"] = ContextVar("redactor", default=None)

_WHOLE_HUNK = re.compile(
    r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n((?:[ +\\].*\n|-(?!-- .*\n\+\+\+ .*\n@@ ).*\n)+)", re.M
)
_DIFF_LINE = re.compile(r".*\n(?:\\.*\n)?")


def running_redactor() -> "Redactor":
    """That of the run under way. Outside a run, one that knows only names, shapes and lads' own credentials."""
    return _running.get() or Redactor().knowing_own_credentials()


def crash_report(error: BaseException) -> str:
    """A traceback without the data, since a crash may come before lads has learnt which values are secret."""
    message = f": {running_redactor().redact(str(error))}" if isinstance(error, _ABOUT_CODE) else ""
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"Traceback (most recent call last):\n{frames}{type(error).__name__}{message}"


def holds_placeholder(text: str) -> bool:
    """After `restore`, a placeholder that is left stands for nothing, and must not be written to a file."""
    return SECRET_PLACEHOLDER.search(text) is not None


class Redactor:
    """For one run and one thread. Each spelling of a secret has its own placeholder, so restoring is exact."""

    def __init__(self) -> None:
        self._known = KnownValues()
        self._public: set[str] = set()
        self._secret_names: set[str] = set()
        self._placeholders: dict[str | float, str] = {}
        self._originals: dict[str, str | float] = {}
        self._met: set[str] = set()  # in the input, such as a saved incident's: these are never given out again
        self._lines: dict[str, Span] = {}  # that hold a secret, with its place
        self._secret_files: set[str] = set()
        self._found: dict[str, list[Span]] = {}
        self._count = 0

    def learn(self, resources: Iterable[Resource]) -> None:
        bodies = [resource.body for resource in resources if resource.kind != "CustomResourceDefinition"]
        for body in bodies:
            self._learn_names(body)
        for body in bodies:
            self._learn_values(body)

    def learn_incident(self, incident: Incident) -> None:
        """One line may name a secret that another, which is quoted alone, shows bare."""
        evidence = incident.evidence
        self.learn(evidence.objects)
        for text in (incident.description, *evidence.output, *(log.text for log in evidence.logs)):
            self.learn_text(text)
        for event in evidence.events:
            self.learn_text(event.message)

    def learn_text(self, text: str) -> None:
        self._secret_files.update(manifests.generator_files(text))
        # Schemas can be most of a repository. One that is shown is still read by `redact`.
        for document in re.split(r"(?m)^(?=---)", text) if _DEFINITION.search(text) else [text]:
            if not _DEFINITION.search(document) or len(_KIND.findall(document)) > 1:
                self._discover(document)

    def knowing_own_credentials(self) -> Self:
        """A server may repeat a key in its error. A short value is more likely a stand-in, such as EMPTY."""
        for name, value in os.environ.items():
            if len(value) >= _SHORTEST_CREDENTIAL and naming.holds_secret(name, value) and not value.startswith("/"):
                self._remember(value)
        return self

    def redact(self, text: str) -> str:
        """Keeps every other byte and every line end. Give it a whole file or log, and cut that afterwards."""
        while (hidden := self._redacted_once(text)) != text:
            text = hidden
        return text

    def redact_file(self, path: str, text: str) -> str:
        """Nothing in a file says that a Secret is made of it. Its name may, or a kustomization learnt before."""
        if path.rpartition("/")[2] in self._secret_files or naming.is_secret_file(path):
            spans = [line.span(1) for line in _VALUE_ON_A_LINE.finditer(text) if not naming.is_harmless(line[1])]
            for span in spans:
                self._remember_lines(text, span)
                if not naming.is_address(_key_before(text, span[0]), text[slice(*span)]):
                    self._remember(text[slice(*span)])
            text = self._redacted_once(text, spans)
        return self.redact(text)

    def redact_data(self, data: Any) -> Any:
        """Knows more than `redact` does of the same data as text, so redact first and serialize after."""
        self._learn_names(data)
        secret = self._learn_values(data)

        def hide(path: FieldPath, value: Any) -> Any:
            if path in secret:
                return self._hide(value)
            return self.redact(value) if isinstance(value, str) else value

        return _mapped(data, hide, self.redact)

    def redact_record(self, record: _Record, but: Container[str] = ()) -> _Record:
        """Every text of a dataclass, at any depth, so that a new field is hidden without anyone thinking of it."""
        if not dataclasses.is_dataclass(record) or isinstance(record, type):
            if isinstance(record, list | tuple):
                return cast("_Record", type(record)(map(self.redact_record, record)))
            return cast("_Record", self.redact(record) if isinstance(record, str) else self.redact_data(record))
        names = (each.name for each in dataclasses.fields(record) if get_origin(each.type) is not Literal)
        changes = {name: self.redact_record(getattr(record, name)) for name in names if name not in but}
        return dataclasses.replace(record, **changes)

    @contextlib.contextmanager
    def guarding(self) -> Iterator[None]:
        """Round a run: the terminal uses this redactor, and no exception leaves with a secret in it or its causes."""
        token = _running.set(self.knowing_own_credentials())
        try:
            yield
        except Exception as error:
            if isinstance(error, LadsError):
                error.args = (self.redact(str(error)),)
            if self._shows_a_secret(error):
                error.__cause__, error.__context__ = None, None
            if self._shows_a_secret(error):
                raise ServiceError(self.redact(f"{type(error).__name__}: {error}")) from None
            raise
        finally:
            _running.reset(token)

    def _shows_a_secret(self, error: BaseException) -> bool:
        told = "".join(traceback.format_exception(error, limit=0))
        return self.redact(told) != told

    def restore(self, text: str) -> str:
        return SECRET_PLACEHOLDER.sub(lambda match: str(self._originals.get(match[0], match[0])), text)

    def restore_data(self, data: Any) -> Any:
        def reveal(_: FieldPath, value: Any) -> Any:
            return self._originals.get(value, self.restore(value)) if isinstance(value, str) else value

        return _mapped(data, reveal, self.restore)

    def _learn_names(self, data: Any) -> None:
        names = set(manifests.names_of_secrets(data))
        self._secret_names |= names
        self._public.update(names, manifests.public_names(data))

    def _learn_values(self, data: Any) -> set[FieldPath]:
        """Returns the fields that are secret as a whole."""
        secret = dict(manifests.secret_fields(data, self._secret_names))
        for path, value in secret.items():
            plain = manifests.decoded(value) if path[-2:-1] == ("data",) else ""
            self._discover(plain)
            line = f"{path[-1]}={plain or value}"
            self._lines[line] = len(f"{path[-1]}="), len(line)
            if not naming.is_address(str(path[-1]), plain or value):
                self._remember(value)
        for value in manifests.command_secrets(data):
            self._remember(value)
        for path, value in leaves(data):
            if isinstance(value, str) and not _ONE_WORD.fullmatch(value):
                self._discover(value)
                if path[-1:] == (LAST_APPLIED,):
                    with contextlib.suppress(ValueError, RecursionError):
                        self._learn_values(json.loads(value))
        return set(secret)

    def _redacted_once(self, text: str, given: Iterable[Span] = ()) -> str:
        # Placeholders are among the spans so that none is cut in two.
        spans = [*given, *self._discover(text), *self._known.find(text, self._public), *self._on_known_lines(text)]
        spans += (match.span() for match in SECRET_PLACEHOLDER.finditer(text))
        pieces, position = [], 0
        for span in _merged(spans):
            for line in _LINE_OF_A_VALUE.finditer(text, *span):
                pieces += [text[position : line.start()], self._hide(line[0])]
                position = line.end()
        return "".join(pieces) + text[position:]

    def _discover(self, text: str) -> list[Span]:
        if len(text) < _SHORTEST_TEXT or text in self._found:
            return self._found.get(text, [])
        self._met.update(SECRET_PLACEHOLDER.findall(text))
        in_secrets = [span for span in manifests.secret_data(text) if not _is_connection_url(text, span)]
        found = [*assigned_secrets(text, self._secret_names), *shaped_secrets(text), *in_secrets]
        spans = list(literal_parts(text, found))
        for start, end in spans:
            if not naming.is_address(_key_before(text, start), text[start:end]):
                self._remember(text[start:end])
        for span in spans:
            self._remember_lines(text, span)
        spans += (span for span in random_words(text) if text[slice(*span)] not in self._public)
        spans += (word.span() for word in _BASE64.finditer(text) if self._discover(manifests.decoded(word[0])))
        self._found[text] = spans
        return spans

    def _remember_lines(self, text: str, span: Span) -> None:
        for part in _LINE_OF_A_VALUE.finditer(text, *span):
            before = text[max(0, part.start() - _LONGEST_MARGIN) : part.start()].rpartition("\n")[2]
            after = text[part.end() : part.end() + _LONGEST_MARGIN].partition("\n")[0]
            self._lines[f"{before}{part[0]}{after}".rstrip()] = len(before), len(before) + len(part[0])

    def _on_known_lines(self, text: str) -> Iterator[Span]:
        """A hunk or an env file lacks what names a secret, and the value may be too common to hide everywhere."""
        margin = int(_HUNK.search(text) is not None)
        for line in re.finditer(r"[^\r\n\ufeff]+", text) if self._lines else ():
            whole, first = line[0][margin:].rstrip(), line.start() + margin
            start, end = self._lines.get(whole, (0, 0))
            if (margin or _ENV_LINE.match(whole)) and not naming.is_harmless(whole[start:end]):
                yield first + start, first + end

    def _remember(self, value: str) -> None:
        if not holds_placeholder(value):
            for each in (value, manifests.decoded(value)):
                self._known.add(each)

    def _hide(self, value: str | float) -> str:
        if isinstance(value, str):
            if SECRET_PLACEHOLDER.fullmatch(value.strip()):
                return value
            value = self.restore(value) if holds_placeholder(value) else value
        while value not in self._placeholders:
            self._count += 1
            placeholder = f"<secret-{self._count}>"
            if placeholder not in self._met:
                self._placeholders[value], self._originals[placeholder] = placeholder, value
        return self._placeholders[value]


def _key_before(text: str, start: int) -> str:
    key = _KEY_BEFORE.search(text, max(0, start - 80), start)
    return key[1] if key else ""


def _is_connection_url(text: str, span: Span) -> bool:
    """Its password is hidden as in any URL. Its host, port and database may be the fault."""
    return _CONNECTION_URL.fullmatch(text, *span) is not None and any(shaped_secrets(text[slice(*span)]))


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _mapped(data: Any, leaf: Callable[[FieldPath, Any], Any], key: Callable[[str], str], path: FieldPath = ()) -> Any:
    if isinstance(data, dict):
        return {
            key(name) if isinstance(name, str) else name: _mapped(child, leaf, key, (*path, name))
            for name, child in data.items()
        }
    if isinstance(data, list | tuple):
        children = [_mapped(child, leaf, key, (*path, index)) for index, child in enumerate(data)]
        return children if isinstance(data, list) else tuple(children)
    return leaf(path, data)


def without_secret_context(diff: str, redactor: Redactor) -> str:
    """A diff that must apply cannot hold placeholders, so its context stops short of a secret.

    A secret stays only on a changed line, or on the one line after it, without which `git apply` refuses a hunk.
    """
    pairs = zip(diff.split("\n"), redactor.redact(diff).split("\n"), strict=True)
    secret = {line for line, hidden in pairs if line != hidden and line.startswith(" ")}
    return _WHOLE_HUNK.sub(lambda hunk: "".join(_split_hunk(hunk, secret)), diff) if secret else diff


def _split_hunk(hunk: re.Match[str], secret: set[str]) -> Iterator[str]:
    lines = _DIFF_LINE.findall(hunk[5])
    cuts = [
        at for at, line in enumerate(lines) if line.split("\n")[0] in secret and (at == 0 or lines[at - 1][0] == " ")
    ]
    if not cuts:
        yield hunk[0]
        return
    for before, last in zip([-1, *cuts], [*cuts, len(lines)], strict=True):
        first = before + 1
        leading, trailing = _context(lines[first:last]), _context(lines[first:last][::-1])
        if leading == last - first:
            continue
        if last < len(lines):
            first += max(0, leading - trailing)  # `patch` takes less context after than before for the file's end
        old, new = (
            _range(int(hunk[group]), lines[:first], lines[first:last], other) for group, other in ((1, "+"), (3, "-"))
        )
        yield f"@@ -{old} +{new} @@\n{''.join(lines[first:last])}"


def _context(lines: list[str]) -> int:
    return len(list(takewhile(lambda line: line[0] == " ", lines)))


def _range(start: int, skipped: list[str], kept: list[str], other_side: str) -> str:
    offset, count = (sum(line[0] != other_side for line in lines) for lines in (skipped, kept))
    return f"{start + offset - (count == 0)},{count}"
