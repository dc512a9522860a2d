"""Which tasks a run tries, with which model and in which arm."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import get_args

from lads._bench.arms import Arm, Tier
from lads._bench.contenders import Contender
from lads._bench.incidents.task import IncidentTask
from lads._bench.suites import Suite
from lads._bench.tasks import Task
from lads._clients.cache import bundled
from lads._sources.text import decode
from lads._sources.yaml_documents import load_documents
from lads._values.errors import InputError

NO_MODEL = "none"
Reports = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class Job:
    """`contender` is None in the arm that has no model, which runs once however many models there are."""

    suite: str
    task: Task
    contender: Contender | None
    arm: Arm

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.suite, self.task.name, self.contender.title if self.contender else NO_MODEL, self.arm.name


def chosen(suites: Sequence[Suite], patterns: Sequence[str], among: Reports | None) -> list[tuple[str, Task]]:
    """A pattern is a glob over the names of cases, a group, or a set such as `set-7`."""

    def matches(task: Task, pattern: str) -> bool:
        in_set = isinstance(task, IncidentTask) and pattern == f"set-{task.set}"
        return in_set or fnmatchcase(task.name, pattern) or task.group == pattern

    tasks = [(suite.name, task) for suite in suites for task in suite.tasks if among is None or task.name in among]
    if not tasks:
        raise InputError("--subset: the file of reports names no case of these suites. Name yours with --reports")
    wanted = [part.strip().rstrip("/") for pattern in patterns for part in pattern.split(",") if part.strip()]
    if idle := [pattern for pattern in wanted if not any(matches(task, pattern) for _, task in tasks)]:
        raise InputError(f"--case {idle[0]}: no case, group or set has such a name")
    return [(suite, task) for suite, task in tasks if not wanted or any(matches(task, each) for each in wanted)]


def shard_of(tasks: Sequence[tuple[str, Task]], shard: str | None) -> Sequence[tuple[str, Task]]:
    """Shard n is shard 0, so that they may be counted from 1, or from 0 as an Indexed Job does."""
    if shard is None:
        return tasks
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", shard)
    index, count = map(int, found.groups()) if found else (0, 0)
    if not count or index > count:
        raise InputError(f"--shard {shard}: write it as 2/4, for the second of four")
    return tasks[index % count :: count]


def jobs_of(
    tasks: Sequence[tuple[str, Task]], contenders: Sequence[Contender], arms: Sequence[Arm], reports: Reports
) -> list[Job]:
    """Arm by arm, so that no arm finds its prompt in the server's prefix cache, left there by the one before."""
    pairs: list[tuple[Contender | None, Arm]] = [(None, arm) for arm in arms if not arm.model]
    pairs += [(contender, arm) for contender in contenders for arm in arms if arm.model]
    return [
        Job(suite, task, contender, arm)
        for contender, arm in pairs
        for suite, task in tasks
        if task.takes(arm) and (arm.report is None or arm.report in reports.get(task.name, ()))
    ]


def read_reports(file: Path | None) -> Reports:
    """Other descriptions of some cases, by the case's name and then by tier."""
    file = file or bundled("benchmarks") / "reports.yaml"
    try:
        documents = load_documents(decode(file.read_bytes(), str(file)), str(file))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    form = f"each case's name holds a text for any of {', '.join(get_args(Tier))}"
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError(f"{file}: it must be one map, in which {form}")
    reports = {}
    for name, tiers in documents[0].items():
        texts = {str(tier).strip().lower(): text for tier, text in tiers.items()} if isinstance(tiers, dict) else {}
        if not texts or not all(tier in get_args(Tier) and isinstance(text, str) for tier, text in texts.items()):
            raise InputError(f"{file}: {name}: {form}")
        reports[str(name).strip()] = {tier: text.strip() for tier, text in texts.items()}
    return reports
