"""A pasted terminal as its commands and what each printed, and what the commands say of the incident."""

import contextlib
import re
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from lads._kube.names import is_name, is_namespace
from lads._values.incidents import ChartSource, Log, PathSource, Source

_FENCE = re.compile(r"^[ \t]*+(?:`{3,}+|~{3,}+)[ \w-]{0,20}+$", re.MULTILINE)
_TOOL = r"(?:sudo )?(?:kubectl|k|oc|helm|kustomize|flux|argocd)[ ]"
_PROMPT = re.compile(
    rf"^[ \t]*+(?:\$ |(?:[^\n]{{0,80}}?[$#%>\u276f\u279c]|\+|\u279c +\S+(?: git:\S+)?|\S*Run) +(?={_TOOL})"
    r"|(?=kubectl [a-z-]))"
    r"((?:[^\n]*\\\n)*+[^\n]*+)",
    re.MULTILINE,
)
_LONGEST_COMMAND = 4000
_TAKE_A_VALUE = re.compile(
    r"-[ncofkl]|--(?:namespace|container|output|filename|kustomize|values|selector|(?:kube-)?context|kubeconfig|tail"
    r"|since(?:-time)?|set(?:-\w+)?|version|timeout|repo|as)"
)
_RELEASE = re.compile(r"[a-z0-9][a-z0-9.-]{0,52}")


@dataclass(frozen=True)
class Command:
    """`line` is empty for text that follows no prompt. `is_code` says that it was in a fence, or after a prompt."""

    line: str
    output: str
    is_code: bool

    @classmethod
    def all_in(cls, text: str) -> Iterator[Self]:
        for number, part in enumerate(_FENCE.split(text)):
            opening, *rest = _PROMPT.split(part)
            pairs = [("", opening), *zip(rest[::2], rest[1::2], strict=True)]
            for line, output in pairs:
                if line or output.strip():
                    yield cls(line, textwrap.dedent(output).strip("\n") + "\n", bool(line or number % 2))

    @cached_property
    def _words(self) -> list[str]:
        """Up to the first pipe or redirection."""
        with contextlib.suppress(ValueError):
            first = re.split(r" \d?[|>;&]", self.line[:_LONGEST_COMMAND].replace("\\\n", " "))[0]
            words = shlex.split(first.removeprefix("sudo "))
            return [part for word in words for part in (word.split("=", 1) if word.startswith("-") else [word])]
        return []

    @cached_property
    def _arguments(self) -> list[str]:
        takes_a_value = _TAKE_A_VALUE.fullmatch
        follows = "logs" in self._words  # there, -f takes no value
        pairs = zip(["", *self._words], self._words, strict=False)
        return [
            word
            for before, word in pairs
            if not word.startswith("-") and (not takes_a_value(before) or (follows and before == "-f"))
        ]

    def _values(self, *flags: str) -> list[str]:
        return [word for before, word in zip(self._words, self._words[1:], strict=False) if before in flags]

    @property
    def namespace(self) -> str:
        """Flux and Argo CD's own objects live apart from what they deploy."""
        named = self._values("-n", "--namespace")
        return next((name for name in named if is_namespace(name) and name not in ("flux-system", "argocd")), "")

    @property
    def log(self) -> Log | None:
        """A workload's name stands for that of its pod."""
        match self._arguments:
            case [_, "logs", subject, *container] if is_name(pod := subject.rpartition("/")[2]) and self.output.strip():
                name = next(iter(self._values("-c", "--container") or container), "")
                return Log(pod, name, self.output, not {"-p", "--previous"}.isdisjoint(self._words))
        return None

    @property
    def sources(self) -> Sequence[Source]:
        """The chart or the overlay that it rendered, relative to a folder that may not be the repository."""
        match self._arguments:
            case ["helm", "install" | "upgrade" | "template", release, chart, *_] if _RELEASE.fullmatch(release):
                values = (file for word in self._values("-f", "--values") for file in word.split(","))
                return [ChartSource(chart, tuple(values), release)]
            case ["kustomize", "build", folder, *_] | [_, "kustomize", folder, *_]:
                return [PathSource(folder)]
            case [_, "apply" | "create" | "replace" | "diff", *_]:
                return [PathSource(path) for path in self._values("-k", "--kustomize")]
        return []
