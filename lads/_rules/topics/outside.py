"""Causes that the logs place where no edit reaches."""

import re
from collections.abc import Iterator

from lads._rules.registry import RUNNING, Clue, explains
from lads._rules.snapshot import Failure
from lads._rules.unexplained import linked_settings
from lads._values.findings import Finding

_CODE_DEFECT = re.compile(
    r"\b(?:ZeroDivision|Type|Index|Attribute|Name|Syntax|Indentation|Import|ModuleNotFound|Assertion|Recursion|"
    r"Reference|UnboundLocal|NotImplemented)Error\b|"
    r"NullPointerException|IndexOutOfBounds|panic: runtime error|[Ss]egmentation fault"
)
_KERNEL_SETTING = re.compile(r"\b(?:vm|fs|kernel)\.[a-z_.]{4,}|exec format error|Illegal instruction")
_CREDENTIAL = re.compile(
    r"authentication failed|invalid (?:\w+ )?(?:password|credentials|token|api.?key)|"
    r"(?:certificate|token|licen[sc]e|key) (?:has |is )?(?:expired|revoked)",
    re.IGNORECASE,
)
_DAMAGED_DATA = re.compile(r"corrupt|checksum (?:mismatch|fail|error)", re.IGNORECASE)


@explains(*RUNNING, by=Clue.OUTSIDE)
def outside_the_manifests(failure: Failure) -> Iterator[Finding]:
    """Causes that the last errors place where no edit reaches."""
    has_variable = any(each.kind == "variable" for each in linked_settings(failure))
    for line in reversed(failure.errors[-4:-1]):
        if _KERNEL_SETTING.search(line):
            yield failure.finding("node-setting", "the node does not meet its needs", log=[line]).abstaining(
                "it needs something of the node itself, which a pod could only change with privileged access",
                "Ask the owner of the nodes to change them.",
                layer="cluster",
            )
        elif _DAMAGED_DATA.search(line) and failure.container.get("volumeMounts"):
            yield failure.finding("stored-data", "its stored data is unreadable", log=[line]).abstaining(
                "it cannot read its stored data, and an edit that lets it start would drop that data",
                "Back up the volume, then repair, upgrade or restore the data.",
                layer="application",
            )
        elif _CREDENTIAL.search(line):
            yield failure.finding("bad-credential", "its credential is refused", log=[line]).abstaining(
                "a credential is wrong or has run out, and only its owner can supply a new one",
                "Renew the credential in its Secret.",
                layer="dependency",
            )
        elif _CODE_DEFECT.search(line) and not has_variable and "NoneType" not in line:
            yield failure.finding("application-bug", "the application crashes in its own code", log=[line]).abstaining(
                "it dies of an error in its own code, and no setting is named in it",
                f"Give the trace to its developers: {failure.command('logs', '--previous')}",
                layer="application",
            )
