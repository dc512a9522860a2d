"""Picking the log lines that matter. Logs are only ever quoted and matched, never obeyed."""

import re
from collections.abc import Sequence

_TROUBLE = re.compile(
    r"error|fatal|emerg|panic|exception|fail|cannot|can't|could ?n[o']t|unable|denied|refused|forbidden|not found|"
    r"no such|invalid|unknown|unrecognized|missing|required|must |bad |timed? ?out|read-only|not set|unbound|illegal|"
    r"not permitted|not allowed|unexpected|unsupported|no space|in use|unauthori[sz]ed|noauth|wrongpass|expired|"
    r"untrusted|disallowed|rejected|corrupt|mismatch|exceed|abort|incompatible|does ?n[o']t |code [45]\d\d\b|"
    r'no permission|too (?:many|low|large|long)|usage:|" [45]\d\d ',
    re.IGNORECASE,
)
_CHATTER = re.compile(
    r"\[(?:notice|info|debug)\]|\b(?:INFO|DEBUG)\b|level=(?:info|debug)|# WARNING|^\s+(?:at |File \")"
)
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


def is_about_a_client(line: str) -> bool:
    return bool(_ABOUT_A_CLIENT.search(line))


def is_complaint(line: str) -> bool:
    """Any trouble but a warning, or a server's word on a client. It counts where a program that calls repeats it."""
    return is_own_failure(line) or (is_trouble(line) and not (is_about_a_client(line) or _ADVICE.search(line)))


def is_hang_up(line: str) -> bool:
    """What a server logs of a client that connects and says nothing, as a TCP probe does."""
    return bool(_HANG_UP.search(line)) and is_about_a_client(line)


def is_trouble(line: str) -> bool:
    return bool(_TROUBLE.search(line) or is_failed_call(line)) and not _CHATTER.search(line)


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
