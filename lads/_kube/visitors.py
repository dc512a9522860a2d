"""A server's log quotes what its visitors sent. Anyone can choose those words, so no rule may read them."""

import re

_METHOD = r"(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT|TRACE)"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_PLAIN_PATH = r"[\w/.-]*+"
# The common log format ends with the size. What other formats add to it is mostly the request's headers.
_ACCESS_LINE = re.compile(rf'(?P<start>"{_METHOD} {_PLAIN_PATH})(?:[^"\\]|\\.)*"(?P<answer> \d{{3}}\b(?: [\d-]+)?).*')
_REQUEST_LINE = re.compile(rf'(?P<start>\b{_METHOD} /{_PLAIN_PATH})[^\s"]+')
_HEADER = re.compile(
    rf"""(?P<key>(?:user[_. -]?agent|\bua|\bagent|referr?er|cookie|forwarded[_-]for|query(?:_?string)?(?=\W+\?))"""
    rf"""["']?\s*[:=]\s*)\[?(?:{_QUOTED}|'[^']*'|.*)""",
    re.IGNORECASE,
)
_PROBE = "kube-probe/"


def without_visitors_words(line: str) -> str:
    """A request keeps its method, the plain start of its path, and its status. A probe stays known as one."""
    own = _ACCESS_LINE.sub(r'\g<start>"\g<answer>', line)
    own = _HEADER.sub(r'\g<key>""', _REQUEST_LINE.sub(r"\g<start>", own))
    return f"{own} {_PROBE}" if _PROBE in line and _PROBE not in own else own


def is_probe(line: str) -> bool:
    return _PROBE in line
