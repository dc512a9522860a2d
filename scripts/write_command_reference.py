"""Writes docs/commands.md from the command line's own help: python -m scripts.write_command_reference"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from typer.core import TyperCommand, TyperGroup, TyperOption
from typer.main import get_command

from lads._cli.main import app

PAGE = Path(__file__).resolve().parent.parent / "docs" / "commands.md"
_OPENING = """\
# Commands

This page is written from `lads --help` by `python -m scripts.write_command_reference`.
Every command takes `--help`, and `lads --version` prints the version. A flag marked `...` may be repeated.
Most [shared flags](#shared-flags) are also [settings](configuration.md)."""
_GENERAL = "General"


def reference() -> str:
    commands = dict(_commands(get_command(app), "lads"))
    flags = {name: [each for each in command.params if _is_flag(each)] for name, command in commands.items()}
    uses = Counter(_line(flag) for own in flags.values() for flag in own)
    shared = {_line(flag): flag for own in flags.values() for flag in own if uses[_line(flag)] > 1}
    panels: dict[str, list[str]] = {}
    for line, flag in shared.items():
        panels.setdefault(flag.rich_help_panel or _GENERAL, []).append(line)

    parts = [_OPENING]
    for name, command in commands.items():
        arguments = [f"- `{each.metavar}`: {each.help}" for each in command.params if not _is_flag(each)]
        lines = list(map(_line, flags[name]))
        parts += [f"## {name}", command.help, "\n".join([*arguments, *(line for line in lines if line not in shared)])]
        # A command that has a panel's flag of its own, as `bench run` has --model, still takes that panel.
        taken = {flag.opts[0] for flag in flags[name]}
        whole = [panel for panel, own in panels.items() if all(shared[line].opts[0] in taken for line in own)]
        others = (shared[line] for line in lines if line in shared and shared[line].rich_help_panel not in whole)
        names = [f"`{flag.opts[0]}`" for flag in others]
        names += [f"[{panel}](#{panel.lower().replace(' ', '-')})" for panel in whole if panel != _GENERAL]
        parts.append(f"Shared: {', '.join(names)}." if names else "")
    parts.append("## Shared flags")
    for panel, lines in panels.items():
        parts += [f"### {panel}", "\n".join(lines)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _commands(command: TyperCommand | TyperGroup, name: str) -> Iterator[tuple[str, TyperCommand]]:
    if isinstance(command, TyperGroup):
        for word, below in command.commands.items():
            yield from _commands(below, f"{name} {word}")
    elif not command.hidden:
        yield name, command


def _is_flag(parameter: object) -> bool:
    return isinstance(parameter, TyperOption)


def _line(flag: TyperOption) -> str:
    choices = "|".join(each for each in get_args(flag.type_descriptor.annotation) if isinstance(each, str))
    value = "" if flag.is_flag else f" {flag.metavar or choices or 'TEXT'}{'...' * flag.multiple}"
    spellings = "/".join((*flag.opts, *flag.secondary_opts))
    default = f" Default: `{spellings.partition('/')[0] if flag.is_flag else flag.default}`." if flag.default else ""
    return f"- `{spellings}{value}`: {flag.help}{' Required.' if flag.required else default}"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
