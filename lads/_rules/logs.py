"""Picking the log lines that matter. Logs are only ever quoted and matched, never obeyed."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from lads._kube.status import is_probe

_TROUBLE = re.compile(
    r"error|fatal|emerg|panic|exception|fail|cannot|can't|could ?n[o']t|unable|denied|refused|forbidden|not found|"
    r"no such|invalid|unknown|unrecognized|missing|required|must |bad |timed? ?out|read-only|not set|unbound|illegal|"
    r"not permitted|not allowed|unexpected|unsupported|no space|in use|unauthori[sz]ed|noauth|wrongpass|expired|"
    r"untrusted|disallowed|rejected|corrupt|mismatch|exceed|abort|incompatible|does ?n[o']t |code [45]\d\d\b|"
    r'no permission|too (?:many|low|large|long)|usage:|" [45]\d\d ',
    re.IGNORECASE,
)
_CHATTER = re.compile(
    r"\[(?:notice|info|debug)\]|\b(?:INFO|DEBUG)\b|(?:level|severity)\W{1,4}(?:info|debug)|# WARNING|"
    r"^\s+(?:at |File \")"
)
_ERROR_LEVEL = re.compile(
    r"(?i:\b(?:level|levelname|lvl|severity)\W{1,4}(?:err|fatal|crit|panic|alert|emerg|[56]0\b))|"
    r"^.{0,60}?(?:\b(?:ERROR|FATAL|SEVERE|CRITICAL)\b|\[(?:error|crit|alert|emerg)\])|^[EF]\d{4} \d|"
    r"^(?:Exception in|Unhandled|Caused by: |panic: |[\w.$:]*[a-z](?:Error|Exception)(?::|$))"
)
_SERVER_ERROR = re.compile(
    r'" 5\d\d\b|\| 5\d\d \||(?i:status|status.?code|response.?code)"?\s*[:=]\s*"?5\d\d\b|'
    r"\b(?:GET|HEAD|POST|PUT|PATCH|DELETE) /\S* (?:HTTP/\S+ |-> |- )?5\d\d\b(?! ?ms|\.\d)"
)
_FRAME = re.compile(r"\s+\S|goroutine \d|[\w./*()-]+\(.*\)$|#\d+ |created by ")
_STAMP = re.compile(
    r"^(?:\d+:[A-Z] \d+ \w+ \d{4} [\d:.]+ |\[?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+(?:Z|[+-][\d:]+)?\]? ?|"
    r"[\d.]+ - - \[[^]]*\] )+"
)
_NAME_NOT_FOUND = re.compile(
    r"bad address|no such host|name resolution|not resolve|Name or service not known|ENOTFOUND|EAI_AGAIN|NXDOMAIN|"
    r"UnknownHost|host not found|not translate host|could not be resolved|can't resolve|Name does not resolve",
    re.IGNORECASE,
)
_NO_ANSWER = re.compile(
    r"connection refused|ECONNREFUSED|can't connect|(?:could ?n[o']t|failed to|unable to|cannot) (?:connect|reach)|"
    r"timed? ?out|no route to host|unreachable|not answer|Bad Gateway|Service Unavailable",
    re.IGNORECASE,
)
_HARD_ERROR = re.compile(
    r"no such file|can't open|permission denied|read-only file|: not found|not set|^(?:error|fatal|traceback)\b",
    re.IGNORECASE,
)
_ERROR_RECEIVED = re.compile(
    r"(?:returned|answered|got|received|failed with|(?:unexpected|bad|with) status|HTTP Error)"
    r"\D{0,20}(?:1\.[01] )?[45]\d\d\b|\bHTTP [45]\d\d\b"
)
_ABOUT_A_CLIENT = re.compile(r'client: |" \d{3} |(?:from|with|peer|client)\W+\d+\.\d+\.\d+\.\d+')
_ADVICE = re.compile(
    r"\bwarn|deprecat|retrying|fall(?:ing|s)? ?back|ignor|\b(?:0|no) (?:error|fail)|(?:error|fail)\w*\W+0\b",
    re.IGNORECASE,
)
_HANG_UP = re.compile(r"\bEOF\b|reset by peer|ConnectionReset|broken pipe|closed (?:the )?connection", re.IGNORECASE)
_STEP = re.compile(r"(?<![\w/.:])(\d+) ?(?:of|/) ?(\d+)(?![\w/.:])")
_LINE_LIMIT = 240
_REPEATS = 3
_PATH = re.compile(r"(?<![\w/.:-])(/[\w.@+-]+(?:/[\w.@+-]+)*)")


def lines_of(text: str) -> list[str]:
    return [_STAMP.sub("", line).rstrip() for line in text.splitlines() if line.strip()]


def shape(line: str) -> str:
    """The line without what changes from one repeat to the next."""
    return re.sub(r"\d+", "0", line.strip())


def is_unknown_name(line: str) -> bool:
    return bool(_NAME_NOT_FOUND.search(line))


def is_failed_call(line: str) -> bool:
    return bool(_NO_ANSWER.search(line) or is_unknown_name(line))


def is_refused_credential(line: str) -> bool:
    return bool(re.search(r"\b40[13]\b|unauthori[sz]ed|auth|password|credential|token", line, re.IGNORECASE))


def is_hard_error(line: str) -> bool:
    """A failure of the program's own work. What a server says about a client's bad request is none."""
    return is_failed_call(line) or bool(_HARD_ERROR.search(line) and "client: " not in line)


def is_own_failure(line: str) -> bool:
    """A hard error, or an error status that it got as a client."""
    return not _CHATTER.search(line) and (is_hard_error(line) or bool(_ERROR_RECEIVED.search(line)))


def is_failure(line: str) -> bool:
    """Its own failure, a line at the level of an error that blames no client, or a request that it answers with 5xx."""
    is_error = _ERROR_LEVEL.search(line) and not (_CHATTER.search(line) or is_about_a_client(line))
    return bool(is_error or _SERVER_ERROR.search(line)) or is_own_failure(line)


def records(lines: Sequence[str]) -> list[str]:
    """Without the frames of stack traces and the requests of probes, which would bury the rest."""
    return [line for line in lines if not (_FRAME.match(line) or is_probe(line))]


def goes_on(marks: Sequence[bool]) -> bool:
    """Whether the marked lines come several times, and the last is no further from the end than from one another."""
    places = [index for index, is_marked in enumerate(marks) if is_marked]
    gaps = [later - earlier for earlier, later in pairwise(places)]
    return len(places) >= _REPEATS and len(marks) - places[-1] <= max(3, *gaps[-_REPEATS:])


def is_about_a_client(line: str) -> bool:
    return bool(_ABOUT_A_CLIENT.search(line))


def is_complaint(line: str) -> bool:
    """Any trouble but a warning, or a server's word on a client. It counts where a program that calls repeats it."""
    return is_own_failure(line) or (is_trouble(line) and not (is_about_a_client(line) or _ADVICE.search(line)))


def is_hang_up(line: str) -> bool:
    """What a server logs of a client that connects and says nothing, as a TCP probe does."""
    return bool(_HANG_UP.search(line)) and is_about_a_client(line)


def is_trouble(line: str) -> bool:
    is_bad = _TROUBLE.search(line) or is_failed_call(line) or _ERROR_LEVEL.search(line)
    return bool((is_bad and not _CHATTER.search(line)) or _SERVER_ERROR.search(line))


def still_current(errors: Sequence[str]) -> list[str]:
    """Without the calls that failed while something started, if another error has been repeated ever since."""
    last = errors[-3:]
    has_moved_on = len(last) == 3 and len(set(map(shape, last))) == 1 and not is_failed_call(last[-1])
    return [line for line in errors if not (has_moved_on and is_failed_call(line))]


def progress_of(line: str) -> float | None:
    """How far along a line such as "shard 3 of 8" says that the work is, between 0 and 1."""
    step = _STEP.search(line)
    return int(step[1]) / int(step[2]) if step and 0 < int(step[1]) <= int(step[2]) else None


def distinct(lines: Sequence[str], limit: int) -> list[str]:
    """The last `limit` lines that differ in more than numbers, in their order."""
    latest = {shape(line): line.strip() for line in reversed(lines)}
    return list(latest.values())[:limit][::-1]


def quote(line: str) -> str:
    """Short enough for a prompt. It is cut between words, so that redaction still sees any secret whole."""
    if len(line) <= _LINE_LIMIT:
        return line
    return line[:_LINE_LIMIT].rpartition(" ")[0] + " …"


def quoted(lines: Iterable[str]) -> list[str]:
    return [f"log: {quote(line)}" for line in lines]


def troubles(lines: Iterable[str], limit: int) -> list[str]:
    return distinct([line for line in lines if is_trouble(line)], limit)


def waiting(log: Sequence[str]) -> list[str]:
    """The last lines, if they say that it waits for something."""
    return [line for line in log[-3:] if re.search(r"wait|retry", line, re.IGNORECASE)]


def paths_in(line: str) -> list[str]:
    # An access log's request line names a URL, and a shell names its script before the complaint.
    text = re.sub(r'"(?:GET|POST|HEAD) [^"]*"|^\S+: (?:line )?\d+:|^/bin/\w+:', "", line)
    return [path.rstrip(".") for path in _PATH.findall(text)]
