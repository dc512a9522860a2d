"""Causes that the logs place where no edit reaches."""

import re
from collections.abc import Iterator

from lads._diagnosis.logs import is_about_a_client, is_failed_call, is_hard_error, is_trouble, quote
from lads._diagnosis.mentions import linked_settings
from lads._diagnosis.neighbourhood import called_by
from lads._diagnosis.scene import Trouble
from lads._values.findings import Finding, Layer

_CODE_DEFECT = re.compile(
    r"\b(?:ZeroDivision|Type|Index|Attribute|Name|Syntax|Indentation|Import|ModuleNotFound|Assertion|Recursion|"
    r"Reference|UnboundLocal|NotImplemented)Error\b|"
    r"NullPointerException|IndexOutOfBounds|panic: runtime error|[Ss]egmentation fault"
)
_KERNEL_SETTING = re.compile(r"\b(?:vm|fs|kernel)\.[a-z_.]{4,}|exec format error|Illegal instruction")
_CREDENTIAL = re.compile(
    r"WRONGPASS|authentication failed|invalid (?:\w+ )?(?:password|credentials|token|api.?key)|"
    r"(?:certificate|token|licen[sc]e|key) (?:has |is )?(?:expired|revoked)",
    re.IGNORECASE,
)
_DAMAGED_DATA = re.compile(
    r"corrupt|bad file format|checksum (?:mismatch|fail|error)|wrong (?:\w+ )?(?:checksum|signature)|"
    r"(?:files|data directory) (?:are|is) incompatible|disk image is malformed|valid checkpoint record|"
    r"can't handle \w+ format version",
    re.IGNORECASE,
)
_UNFINISHED_MIGRATION = re.compile(
    r"\bdirty\b|(?:failed|unfinished|incomplete|inconsistent) migration|change ?log lock|migration.* locked|"
    r"(?:relation|table|column) \S+ already exists|duplicate (?:key|entry|column)",
    re.IGNORECASE,
)
_ACCOUNT = re.compile(
    r"\b402\b|payment required|insufficient.(?:quota|credit|funds|balance)|\bbilling\b|"
    r"(?:account|subscription|plan|tenant)\b.{0,40}(?:suspended|disabled|locked|closed|expired|deactivated|cancel)|"
    r"(?:daily|monthly|usage) (?:\w+ )?(?:quota|limit|allowance)|quota (?:is )?(?:exceeded|exhausted)",
    re.IGNORECASE,
)
_SERVERS_OWN_STATE = re.compile(
    r"(?:HTTP\S*|status\w*|code|error|returned|answered|got)\W{1,3}50[0-47]\b|"
    r"Internal Server Error|Service Unavailable|"
    r"maintenance|too many (?:connections|clients)|max (?:number of )?clients|connection slots|\bOOM\b|out of memory|"
    r"no space left|disk (?:is )?(?:full|usage)|unable to persist|read.?only (?:mode|transaction|replica)|\bREADONLY\b|"
    r"in recovery|not accepting|is sealed|no leader|quorum|CLUSTERDOWN",
    re.IGNORECASE,
)
_CERTIFICATE = re.compile(r"certificate.{0,30}(?:expired|not yet valid)|clock skew|time.?too.?skewed", re.IGNORECASE)


def outside_the_manifests(trouble: Trouble) -> Iterator[Finding]:
    """Causes that the log itself places where no edit reaches."""

    def abstain(fault: str, summary: str, line: str, reason: str, step: str, layer: Layer) -> Finding:
        return trouble.finding(fault, summary, log=[line]).abstaining(reason, step, layer=layer)

    last = trouble.errors[-4:-1]
    has_variable = any(each.kind == "variable" for each in linked_settings(trouble))
    for line in reversed(last):
        if _KERNEL_SETTING.search(line):
            reason = "it needs something of the node itself, which a pod could only change with privileged access"
            yield abstain(
                "node-setting",
                "the node does not meet its needs",
                line,
                reason,
                "Ask the owner of the nodes to change them.",
                "cluster",
            )
        elif _DAMAGED_DATA.search(line) and trouble.container.get("volumeMounts"):
            reason = "it cannot read its stored data, and an edit that lets it start would drop that data"
            step = "Back up the volume, then repair, upgrade or restore the data."
            yield abstain("stored-data", "its stored data is unreadable", line, reason, step, "application")
        elif _CREDENTIAL.search(line):
            reason = "a credential is wrong or has run out, and only its owner can supply a new one"
            yield abstain(
                "bad-credential",
                "its credential is refused",
                line,
                reason,
                "Renew the credential in its Secret.",
                "dependency",
            )
        elif _CODE_DEFECT.search(line) and not has_variable and "NoneType" not in line:
            reason = "it dies of an error in its own code, and no setting is named in it"
            step = f"Give the trace to its developers: {trouble.command('logs', '--previous')}"
            yield abstain(
                "application-bug", "the application crashes in its own code", line, reason, step, "application"
            )


def probably_elsewhere(trouble: Trouble) -> Finding | None:
    """What stands if no lead helps. A wrong address or setting can draw any of these errors too."""
    for line in reversed(trouble.errors[-4:-1]):
        if _UNFINISHED_MIGRATION.search(line):
            reason = "the state of its database stops it, and to force a way past that could damage the data"
            step = "Back up the database, find out how much of the last migration was applied, and repair its record."
            finding = trouble.finding("stored-data", "its database is not as its migrations expect", log=[line])
            return finding.abstaining(reason, step, layer="application")
        if _ACCOUNT.search(line) or _CERTIFICATE.search(line):
            reason = "what it calls is reached, and only the owner of the account, certificate or clock can mend that"
            finding = trouble.finding("dependency-refuses", "what it calls refuses to serve it", log=[line])
            return finding.abstaining(reason, "Give that owner the quoted error.", layer="dependency")
    return next(_of_anothers_server(trouble), None)


def _of_anothers_server(trouble: Trouble) -> Iterator[Finding]:
    """The server answers, and either its answer or its own log says that it is the one in trouble."""
    called, errors = called_by(trouble.graph, trouble.container), trouble.errors[-4:-1]
    if not errors or any(each.workload.ref in trouble.graph.sources for each in called):
        return
    # A proxy's access log has the status that it gave, which may be its own doing.
    answers = [line for line in errors if _SERVERS_OWN_STATE.search(line) and not is_about_a_client(line)]
    for server in called if answers or not any(map(is_failed_call, errors)) else ():
        own = (line for line in trouble.scene.log(server)[-6:] if is_trouble(line))
        logged = [line for line in own if is_hard_error(line) or _SERVERS_OWN_STATE.search(line)]
        if answers or logged:
            ref = server.workload.ref
            facts = [f"{ref} logs: {quote(line)}" for line in logged[-1:]]
            summary = f"it depends on {ref}, which answers with errors of its own"
            yield trouble.finding("dependency-down", summary, log=(answers or errors)[-1:], facts=facts).abstaining(
                f"it reaches {ref}, which is in trouble itself and is not in these sources",
                f"Ask the owner of {ref}.",
                f"kubectl -n {ref.namespace} logs {str(ref).lower()}",
                layer="dependency",
            )
