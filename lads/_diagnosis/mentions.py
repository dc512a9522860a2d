"""Linking the words of a container's errors to its settings."""

import re

from lads._diagnosis.files import paths_in
from lads._diagnosis.scene import Trouble
from lads._diagnosis.settings import Setting, settings, whole


def quoted_tokens(trouble: Trouble) -> list[str]:
    """What the error lines quote: paths, flags, variable names and anything in quotes."""
    found = []
    for line in trouble.errors:
        found += paths_in(line) + re.findall(r"(?<![\w-])--?[a-z][\w-]+|\b[A-Z][A-Z0-9]+_[A-Z0-9_]+\b", line)
        found += re.findall(r"""['"`]([^'"`\s]{2,60})['"`]""", line) + re.findall(
            r"([\w.-]+): (?:command )?not found", line
        )
    return list(dict.fromkeys(found))


def linked_settings(trouble: Trouble) -> list[Setting]:
    """Settings that the errors name or quote, those that they quote whole first."""
    tokens, errors = quoted_tokens(trouble), "\n".join(trouble.errors)

    def strength(setting: Setting) -> int:
        is_quoted = len(setting.value) > 2 and "\n" not in setting.value and bool(whole(setting.value).search(errors))
        is_named = setting.kind != "argument" and bool(whole(setting.name).search(errors))
        return 2 * (is_quoted or is_named) + any(setting.mentions(token) for token in tokens)

    told = [each for each in settings(trouble.graph, trouble.container) if each.field.ref in trouble.graph.sources]
    return sorted((each for each in told if strength(each)), key=lambda each: -strength(each))
