"""The secrets in any text: those that it names (`key=value`, JSON, XML, flags, env entries) and those of known shape.

Every pattern starts at the edge of a word and never backtracks far, so the time taken is linear in the text.
"""

import re
from bisect import bisect_right
from collections.abc import Container, Iterable, Iterator

from lads._evidence.redaction import naming
from lads._evidence.redaction.naming import Span

_NAME = r"(?P<name>[\w./-]{1,160}+)"
_QUOTE = r"""(?:\\{0,7}+["'])?+"""
_ASSIGNMENT = re.compile(
    rf"(?<![\w./-]){_NAME}(?P<close>{_QUOTE}(?:\](?:\.value)?)?)[ \t]{{0,40}}+(?P<sign>:=|=>|=(?!=)|:)(?P<gap>[ \t]*+)"
)
_FLAG = re.compile(
    rf"""(?<![\w-])(?P<name>--?[A-Za-z][\w.-]{{1,80}}+|requirepass|masterauth){_QUOTE}
    (?:,\s{{0,80}}+|\r?\n[ ]{{0,80}}+-[ ]++|[ \t]++)(?!{_QUOTE}-)""",
    re.VERBOSE,
)
# Comments, a template's conditions and a diff's margin may come between an entry's name and its value.
_BETWEEN_FIELDS = (
    rf"{_QUOTE}(?:[,\s]++|(?<=\n)[+-]|\#[^\n]{{0,200}}+|\{{\{{[^}}\n]{{0,200}}+\}}\}}|-[ ]){{1,12}}+{_QUOTE}"
)
_ENV_ENTRY = re.compile(
    rf"\b(?i:[name]{{3,5}}|key|path){_QUOTE}[ ]?[:=][ ]*+{_QUOTE}{_NAME}"
    rf"(?={_BETWEEN_FIELDS}(?P<field>\w{{3,9}}+){_QUOTE}[ ]?[:=][ ]*+())"
)
_IN_CODE = (
    re.compile(rf"""<{_NAME}(?:[ ][^<>\n]{{0,200}}+)?>(?:<!\[CDATA\[)?(?P<value>[^<\n]{{1,500}}?)(?:\]\]>)?</"""),
    re.compile(rf"""(?:<name>|(?:name|key)="){_NAME}(?:</name>\s{{0,80}}+<value>|">)(?P<value>[^<\n]{{1,500}}+)</"""),
    re.compile(rf"""\([ ]?["']{_NAME}["'],[ ]?(?P<quote>["'])(?P<value>[^\n]{{1,500}}?)(?P=quote)[ ]?\)"""),
)
_SPACED = re.compile(
    r"""(?<![\w./$-])(?P<name>(?i:(?:api|access|secret|license)[ ]key)|[A-Za-z][\w.-]{1,80}+)(?:[ ]is|[ ]was)?[ \t]++
    (?=(?:"(?P<double>[^"\n]++)"|'(?P<single>[^'\n]++)'|(?P<bare>[^\s"'=:{(\[<|\#-][^\s;"'\\]*+))
    (?P<last>;?[ \t]*+(?:\#[^\n]*+)?\r?(?:\n|\\n|\Z))?)""",
    re.VERBOSE,
)
_LIST_BELOW = re.compile(r"[ \t]*+\r?\n[ ]*+-[ ]++(?![\w.-]++:\s)")
_NEXT_ITEM = re.compile(r"""["']?[ \t]*+(?:\#[^\n]*+)?\r?\n[ ]*+-[ ]++(?![\w.-]++:\s)""")
_FLOW_LIST = re.compile(r"\[(?!\[|[^\]\n]{0,200}:[ ])([^\[\]{}\n]{1,2000}+)\]")
_FLOW_ITEM = re.compile(r"""(?:(?i:bearer|basic)[ ])?([^\s,"'\\]++)""")
_ENV_VALUE = re.compile(rf"(?:-[ ]|\{{\s{{0,80}}+){_QUOTE}(?i:v[alue]{{3,5}}){_QUOTE}:[ ]*+")
_ENV_NAME_AFTER = re.compile(
    rf"{_QUOTE}(?:[ \t]++\#[^\n]{{0,200}}+)?[,\s]{{1,120}}+{_QUOTE}name{_QUOTE}:[ ]*+{_QUOTE}{_NAME}"
)

_QUOTED = re.compile(
    r"""
    (?P<three>"{3}|'{3})\s*+(?P<triple>(?s:.){0,4000}?)(?=\s*+(?P=three))
    | b?"(?P<double>(?:\{\{[^}\n]{1,200}+\}\}|[^"\\\n]|\\.)*+)
    | b?'(?P<single>(?:[^'\n]++|'')*+)
    | (?P<escape>\\{1,7}+)"(?P<nested>(?:[^"\\\n]++|(?!(?P=escape)")\\++"?)*+)
    """,
    re.VERBOSE,
)
_WORD = re.compile(r"""(?:\$\(\w++\)|\$\{[^}\s]{1,200}+\}|\{\{[^}\n]{1,200}+\}\}|[^\s"'\\]|\\(?![\\"nrt]))++""")
_END_IN_A_LIST = re.compile(r"[&,](?=[ ]?[\w.-]{1,60}+[=:])|;(?=[\w .-]{1,60}+[=:])")
_REST_OF_LINE = re.compile(r"(?:[^\s]++|[ \t]++(?![#\r\n]|\Z))*+")
_YAML_PROPERTIES = re.compile(r"(?:(?:&[\w-]++|!!\w++)[ ]++)*+")
_BLOCK_HEADER = re.compile(r"[|>][-+\d]{0,2}[ \t]*+(?:#[^\n]*+)?(?:\r?\n)++(?=(?P<indent>[ ]++))")
_COMPLAINT = re.compile(r"\b(?:not|no|must|is|cannot|missing|required|invalid|unbound|failed|expired|denied)\b", re.I)
_PROSE_WORD = re.compile(r"[A-Za-z][a-z]*[.:,]?")
_STATE = re.compile(r"[a-z]+(?:ed|ing|tion)|mismatch|incorrect|wrong|empty|error|failure|ok|reset|change|file|\W+")
_GUESSABLE = re.compile(r"[A-Za-z_()`\[\].:,-]*|[\d.:,]+\w{0,2}|[\w.-]+=.*|.*/.*")
_OBJECT_IN_NAMESPACE = re.compile(r"[a-z0-9-]+/[a-z0-9.-]+")
_KIND_AND_NAME = re.compile(r"[A-Za-z]+(?:\.(?:apps|batch|[a-z.]+\.k8s\.io))?/[a-z0-9./-]+")
_ALONE_ON_NEXT_LINE = re.compile(r"\r?\n[ ]++([\w+/=][^\s:]*+)[ ]*+(?=[\r\n]|\Z)")
_AUTH_SCHEME = re.compile(r"(?i:bearer|basic|token|digest|apikey)[ ]++")

_ISSUED_TOKENS = (
    r"eyJ[\w-]{8,}+\.[\w-]{4,}+\.[\w-]*+",  # JWT
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    r"AIza[\w-]{35}|ya29\.[\w.-]{20,}+|GOCSPX-[\w-]{20,}+",  # Google
    r"gh[pousr]_[A-Za-z0-9]{20,}+|github_pat_\w{20,}+",
    r"gl(?:pat|dt|rt|ptt|cbt)-[\w.-]{16,}+",  # GitLab
    r"xox[abeprs]-[\w-]{10,}+|xapp-\d-[\w-]{10,}+",  # Slack
    r"[sr]k_(?:live|test)_\w{10,}+|whsec_\w{20,}+",  # Stripe
    r"sk-(?=[a-z0-9_-]{0,40}+[A-Z]|[0-9a-f]{32})[\w-]{20,}+",  # model providers
    r"(?:hf|npm|glsa|dop_v1)_(?=[a-z_]{0,20}+[A-Z0-9])\w{30,}+|dckr_pat_[\w-]{20,}+|pypi-AgE[\w-]{20,}+",
    r"hv[sb]\.[\w-]{20,}+|SG\.[\w-]{16,}+\.[\w-]{16,}+|AGE-SECRET-KEY-1\w{20,}+",
    r"(?:shp(?:at|ss|ca)|lin_api|glc|pul|tskey-[a-z]{3,8}|NRAK|dp\.[a-z]{2})[_.-](?=[a-z_-]{0,20}+[A-Z0-9])[\w=-]{24,}+",
    r"dapi[0-9a-f]{32}|key-[0-9a-f]{32}|[0-9a-f]{32}-us\d\d?|K10[0-9a-f]{64}::[\w:.]++",  # Databricks, mail, k3s
    r"LS0tLS1CRUdJTi(?:BQUklW|BSU0Eg|BFQyBQ|BPUEVO)[A-Za-z0-9+/=]++",  # a private key's PEM, in base64
)
_THEN = r"[^\n|;&]{0,200}?"  # the rest of a command
_ARGUMENT = r"""["']?((?<=")[^"\n]++|(?<=')[^'\n]++|[^\s"'\\;-][^\s"'\\;]*+)"""
_NEXT = r"""(?:["']?,[ ]?|["']?\r?\n[ ]*+-[ ]|[ =])"""  # between a flag and its value, in a shell or a list
_CONNECTIONS = (
    # To the last @ before the host, since people leave @ and / unescaped in passwords.
    r"""://[^\s:/@"']{0,200}+:(?!\d{1,5}(?:[/?,]|\s))((?:[^\s@"']{1,300}+(?=@)@?){1,4}?)@(?![^\s@/"',?]{0,200}+@)""",
    r"""://[^\s:/@"']{1,100}+@[\w.-]{1,100}+:(?!\d{1,5}[/?,])([^\s"']{1,300}?)@(?![^\s@/"',?]{0,200}+@)""",
    r"://([A-Za-z0-9_-]{20,200}+)@",
    r"://(\w{8,200}+)@[\w.-]{0,100}sentry",
    r"nats://([^\s:/@]{1,200}+)@",
    r""":([^\s:"']{1,200}?)@(?:tcp|unix)\(""",  # Go's MySQL driver
    r"""(?:jdbc:oracle:\w{1,10}+:|\b(?:sqlplus|expdp|impdp) (?:-\w )?)\w{1,60}+/"?([^\s@"]{1,200}+)""",
    r"""(?<=[;"'])PWD=(?!\{)([^;\s"']++)|\bPWD=(?!\{)([^;\s"'/]++);""",  # ODBC's, not the shell's
    r"(?i:pwd|password)=\{(?!\{|env\.)((?:[^}\n]|\}\}){1,200}+)\}",
    r""";[ ]?(?i:pwd|password)=([^;\n"'{=]{1,100}+);""",
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,}+)",
    r"(?:\.office\.com/webhook\w{0,2}|hc-ping\.com|hooks\.zapier\.com/hooks/catch)/([\w@/-]{12,}+)",
    r"(?:/bot|(?<![\w:.-]))\d{8,10}+:([\w-]{34,}+)",  # Telegram
    r"[?&](?:sig|[Ss]ignature|X-Amz-Signature|X-Goog-Signature|key|code)=([\w%+/=-]{16,}+)",
)
_HEADERS = (
    r"\b(?:[Bb]earer|Basic) (?![A-Za-z][a-z-]*+(?![\w+/=]))([\w.~+/=-]{8,}+)",
    r"(?i:x-honeycomb-team|x-amz-security-token|connect\.sid)[=:][ ]?([\w.%+/=-]{8,}+)",
    r"""(?i:password|secret|token)(?:=|\x1b\[[\d;]{0,12}+m){2,5}+(?<=[m=])(?<!==)"?([^\s"\x1b]++)""",  # a coloured log
)
_FILES = (
    r"""path["']?: ["']?/stringData/[\w.~-]++["']?[,\s]++"?value"?: ["']?([^\s"']++)""",  # a JSON patch
    r"""\{\w{0,40}pass(?:word)?,\s*+(?:<<)?"([^"\n]++)""",  # Erlang
    r"GIT binary patch\n((?:(?:literal|delta) \d++\n(?:\S++\n)*+\n?)++)",  # a whole file, compressed
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\++[rn])*+"
    r"((?:(?:\s|\\++[rn])*+(?:(?:Proc-Type|DEK-Info): [\w,-]++|[A-Za-z0-9+/=]++))++)",
    r"((?:\$(?:1|2[abxy]|5|6|y|apr1|argon2\w{1,2}|pbkdf2[\w-]{0,9}|7)|SCRAM-SHA-256)\$[\w$./+=,:]{12,}+)",  # hashes
    r"\{S?(?:SHA|MD5)\d{0,3}\}([\w+/=]{16,}+)",
    r"\b(?i:identified (?:with \w{1,40} )?by|password(?: for \S{1,80} =)?)[ (]'([^'\n]{1,200}+)'(?<!' for ')"
    r"(?! in secret)",
    r"(?m)^[ \t]*+(?:[\w.*-]{1,200}+):(?:\d{4,5}|\*):[\w*-]{1,63}+:[\w.@*-]{1,63}+:(\S++)[ \r]*+$",  # .pgpass
    r"""(?m)^[ \t]*+"[\w.@-]{1,63}+" "([^"\n]++)"[ \r]*+$""",  # PgBouncer's userlist
    rf"(?m)(?:^[ \t]*+user|(?i:acl setuser)|--user) \S++{_THEN} [>#]([^\s\"']++)",  # Redis
    r"\bsentinel (?:auth-pass \S++|sentinel-pass) (\S++)",
    r"""(?m)^[ \t]*+[\w.@-]{1,63}+:[\w .@-]{1,63}+:(?<!:sha256:)(?<!:md5:)([0-9a-f]{32})[ \r]*+$""",  # htdigest
    r"""(?m)^[ \t]*+basicauth (?:/\S*+ )?(?!bcrypt |scrypt |argon2id )\w[\w.@-]*+ ([^\s{]\S*+)[ \r]*+$""",  # Caddy 1
    r"\bstats auth [^\s:]++:(\S++)",  # HAProxy
    r"(?m)^[ \t]*+(?:user|machine|default) \S++[^\n]{0,200}? (?:insecure-)?password (\S++)(?=[ \r]*+$| groups )",
    r"""\buser_\w{1,60}+=\\?"([^"\\\n]++)\\?"(?=;|\s++user_\w++=)(?<!user_name="")""",  # Kafka's JAAS
    r"""\b(?:routing|integration)_key["']?[:=][ ]?["']?(?=[A-Za-z]*+\d)([A-Za-z0-9]{16,}+)""",  # PagerDuty
    r"""\b(?:encrypt|tsig)["']?[ ]?[:=][ ]?["']?([\w+/]{20,}+=*+)""",  # Consul
    r'\b(?:data|stringData)\[[\w.-]{1,253}+\]: Invalid value: \\?"([^"\\\n]++)',
    r"""(?i:password|secret|token|apikey)["']?[ ]?\|[ ]?default[ (]["']([^"'\n]++)""",  # in a template
    r"""\bdefault "([^"\n]++)" \$?\.Values[\w.]{0,200}(?i:password|token|apikey)\b""",
    r"""\{\{-?[ ]?"([^"\n]++)"[ ]?\|[ ]?b64enc""",
)
_COMMANDS = (
    r"""--from-literal[= ]["']?[\w.-]{1,253}+=""" + _ARGUMENT,
    rf"""\b(?:mysql|mariadb)\w{{0,10}}\b{_THEN}[ "']-p{_ARGUMENT}""",
    rf"""\b(?:mysql|mariadb)\w{{0,10}}+["']?(?:\r?\n[ ]*+(?:-[ ][^\n]*+|args:)){{0,20}}?"""
    rf"""\r?\n[ ]*+-[ ]["']?-p{_ARGUMENT}""",
    rf"""\b(?:redis|valkey|keydb)-(?:cli|benchmark)\b{_THEN}[ "']-a{_NEXT}{_ARGUMENT}""",
    rf"""\b(?:mongo(?:sh|dump|restore|import|export)?|sshpass|rabbitmqadmin|cqlsh|cypher-shell|(?:docker|podman|oc|az
    |registry)[ ]login)(?=[ ,"']){_THEN}[ "']-p{_NEXT}(?!\d++:\d){_ARGUMENT}""".replace("\n    ", ""),
    rf"""\b(?:mosquitto_[ps]ub|sqlcmd|bcp|ipmitool)\b{_THEN}[ "']-P{_NEXT}{_ARGUMENT}""",
    rf"""\bldap(?:search|add|modify|delete|whoami|passwd)\b{_THEN}[ "']-w{_NEXT}{_ARGUMENT}""",
    rf"""\b(?:curl|etcdctl|http|smbclient)\b{_THEN}[ "'](?:-[uUa]|--(?:proxy-)?user){_NEXT}?["']?"""
    r"""[\w.@$-]{1,100}+[:%]([^\s"'\\]++)""",
    r"""--user=[A-Za-z][\w.@-]{0,100}+:(?![a-z]++(?!\S))([^\s"'\\]++)""",
    rf"\brabbitmqctl (?:add_user|change_password) \S++ {_ARGUMENT}",
    rf"\b(?:ht|mosquitto_)passwd (?:-\w++ ){{1,4}}+\S++ \S++ {_ARGUMENT}",
    rf"\bmc (?:alias set|config host add) \S++ \S++ \S++ {_ARGUMENT}",
    rf"\becho (?:-n )?{_ARGUMENT}[\"']? \| (?:chpasswd|[^\n|]{{0,100}}--password-stdin)",
    r"-pass(?:in|out)? pass:(\S++)",  # OpenSSL
)
_SHAPES = (rf"(?<![\w-])({'|'.join(_ISSUED_TOKENS)})", *_CONNECTIONS, *_HEADERS, *_FILES, *_COMMANDS)

_COOKIES = re.compile(r"""(?i)\bcookie["']?: ?\[?["']?((?:[\w.-]++=[^\s;"'\]]*+(?:; ?)?)++)""")
_COOKIE = re.compile(r"(?i)(?<![\w.-])(?!domain=|path=|samesite=|expires=)[\w.-]++=([^\s;]{8,}+)")
# Caddy's block has a user and a password's hash on each line, in any encoding.
_ACCOUNTS = re.compile(r"\bbasic_?auth\b(?:[^\n{}\\]|\\(?!n)){0,200}+\{((?:[^{}]|\{[$\w.:]{1,100}+\}){0,20000}+)")
_ACCOUNT = re.compile(
    r"""(?:\n|\\n)(?:[ \t+-]|\\t)*+(?!realm |import )\w[\w.@-]*+(?:[ \t]|\\t)++(?:\\?")?([^\s={"\\][^\s"\\]*+)"""
)
# An escaped line end, and MySQL's -p, are no part of the word that follows.
_LONG_WORD = re.compile(r"(?:(?<=\\[nrt])|(?<= -p)|(?<![\w+/-])(?!(?<=\\)[nrt]|(?<= )-p))[\w+/-]{12,}+=*+", re.ASCII)
_PIECE = re.compile(r"[A-Za-z0-9]++=*+")
_SHORTEST_RANDOM = 12
_TEMPLATE_ACTION = re.compile(r"\{\{-?\s*+(?:[$.(\"]|[a-z]\w*+[\s}-])[^}]{0,800}+\}\}")
_TEMPLATE_WORDS = re.compile(r"[A-Za-z]+(?:[.-][A-Za-z]+)+|.*%[sv].*")  # a helper's name, a path or a format


def assigned_secrets(text: str, secret_names: Container[str]) -> Iterator[Span]:
    """`secret_names` are the names of Secrets and of their keys, which stay readable."""
    for pattern in (_ASSIGNMENT, _FLAG, _ENV_ENTRY, _SPACED, *_IN_CODE):
        covered = 0
        for match in pattern.finditer(text):
            if match.end() < covered or not naming.is_secret_name(match["name"]):
                continue
            for start, end in _items(match, text) or [_value_of(match, text)]:
                if is_secret(match["name"], text[start:end], secret_names):
                    covered = end
                    yield start, end
    yield from _values_named_afterwards(text)


def is_secret(name: str, value: str, secret_names: Container[str]) -> bool:
    if naming.may_name_a_secret(name) and (value in secret_names or _OBJECT_IN_NAMESPACE.fullmatch(value)):
        return False
    return naming.holds_secret(name, value)


def is_value_key(key: str) -> bool:
    """Of an env entry or a header. A manifest with `vaule` is what lads is called for."""
    return naming.is_spelt_like(key, "value") or key.lower() in ("val", "default", "valuefrom")


def scalar_at(text: str, start: int, *, whole_line: bool) -> Span:
    """The value that begins at `start`, without its quotes. It is empty where a map, a list or an alias begins."""
    start = _end(_YAML_PROPERTIES, text, start)
    if quoted := _QUOTED.match(text, start):
        return quoted.span(str(quoted.lastgroup))
    if header := _BLOCK_HEADER.match(text, start):
        indent = len(header["indent"])
        end = _end(re.compile(rf"(?:[ ]{{{indent}}}[^\n]*+\n?|\r?\n)*+"), text, header.end())
        first = header.end() + indent
        return first, first + len(text[first:end].rstrip())
    opening = text[start : start + 4]
    is_structure = opening.startswith(("{", "[", "map[")) and not opening.startswith("{{")
    if is_structure or (whole_line and (opening.startswith("#") or _is_anchor_or_alias(text, start))):
        return start, start
    if whole_line:
        return start, _end(_REST_OF_LINE, text, start)
    return _word_at(text, start)


def _is_anchor_or_alias(text: str, start: int) -> bool:
    """Without its other half in the text, it is as likely a password that lacks its quotes."""
    name = re.match(r"([*&])([\w-]+)\s*(\n|$)", text[start : start + 80])
    return name is not None and f"{'&' if name[1] == '*' else '*'}{name[2]}" in text


def _word_at(text: str, start: int) -> Span:
    """Looks for the next item of a list first, or each item of a long list would be read to the list's end."""
    limit = start + 2000
    next_item = _END_IN_A_LIST.search(text, start, limit)
    word = _WORD.match(text, start, next_item.start() if next_item else len(text))
    value = word[0].rstrip(",;") if word else ""
    for opening, closing in ("[]", "{}", "()"):
        if opening not in value:
            value = value.rstrip(closing)
    return start, start + len(value)


def _items(match: re.Match[str], text: str) -> list[Span]:
    """The values of a list. Under `auth` or `secret`, a list holds names."""
    if match.re is not _ASSIGNMENT or re.search(r"(?i)(auth|secret|credentials)$", match["name"]):
        return []
    if listed := _FLOW_LIST.match(text, match.end()):
        return [item.span(1) for item in _FLOW_ITEM.finditer(text, *listed.span(1))]
    items, dash = [], _LIST_BELOW.match(text, match.end()) if match["sign"] == ":" else None
    while dash:
        items.append(scalar_at(text, dash.end(), whole_line=True))
        dash = _NEXT_ITEM.match(text, items[-1][1])
    return items


def _value_after_space(match: re.Match[str], text: str) -> Span:
    """A setting has its line to itself. In a sentence, only a value that is no word, number or name is taken."""
    name, group = match["name"], next(each for each in ("double", "single", "bare") if match[each])
    value, is_password = match[group], naming.is_password_name(name)
    if match["last"] is not None and _opens_line(text, match.start(), after=r"\w*(?:[Hh]eader|_param|Env|set|ENV)"):
        is_setting = is_password or not name.isalpha() or group != "bare" or not value.isalpha()
        is_taken = is_setting and not (_COMPLAINT.fullmatch(value) or _STATE.fullmatch(value))
    elif naming.may_name_a_secret(name) or name.lower() in ("auth", "pass", "cookie"):
        is_taken = False
    else:
        is_taken = len(value) >= (6 if is_password else 12) and not _GUESSABLE.fullmatch(value)
    start = match.start(group)
    return start, start + len(value.rstrip(".,") if group == "bare" else value) if is_taken else start


def _value_of(match: re.Match[str], text: str) -> Span:
    start = match.end()
    if match.re in _IN_CODE:
        return match.span("value")
    if match.re is _SPACED:
        return _value_after_space(match, text)
    if match.re is _ENV_ENTRY:
        is_block = "\n" in text[start : match.start("field")]
        return scalar_at(text, match.end(3), whole_line=is_block) if is_value_key(match["field"]) else (start, start)
    if match.re is _FLAG:
        span = scalar_at(text, start, whole_line="\n" in match[0])
        value = text[slice(*span)]
        return (start, start) if _COMPLAINT.fullmatch(value) or value in naming.SMALL_WORDS else span
    if match["sign"] == ":":
        span = _value_after_colon(match, text)
    elif match["gap"] and match.start("sign") == match.end("close"):
        return start, start  # `password= user=app`: the value is empty, and that may be the fault
    else:
        span = scalar_at(text, start, whole_line=_opens_line(text, match.start()) and _fills_line(match, text))
    if scheme := _AUTH_SCHEME.match(text, span[0]):
        return (scheme.end(), span[1]) if span[1] > scheme.end() else _word_at(text, scheme.end())
    return span


def _fills_line(match: re.Match[str], text: str) -> bool:
    """`a = b c` does, and so does `a=b;c`, but not `PGPASSWORD=b psql` or a list of settings."""
    return bool(match["gap"]) or re.match(r"[^\s=]++\r?(\n|\Z)", text[match.end() : match.end() + 300]) is not None


def _value_after_colon(match: re.Match[str], text: str) -> Span:
    """A colon also follows a word or an object in a message, a host before its port and an image before its tag."""
    start, name = match.end(), match["name"]
    nothing = (start, start)
    if _KIND_AND_NAME.fullmatch(name):
        return nothing
    if name == "secretKey" and "remoteRef" in text[max(0, start - 200) : start + 200]:
        return nothing  # an ExternalSecret's name for a key
    if below := _ALONE_ON_NEXT_LINE.match(text, start):
        return below.span(1)
    if _QUOTED.match(text, start, start + 9):
        return scalar_at(text, start, whole_line=False)
    if not (match["gap"] or match["close"] or naming.is_password_name(name)):
        return nothing
    if _opens_line(text, match.start()) and not match["close"]:
        span = scalar_at(text, start, whole_line=True)
        value = text[slice(*span)]
        return nothing if " " in value and "\n" not in value and _COMPLAINT.search(value) else span
    span = scalar_at(text, start, whole_line=False)
    goes_on = re.match(r' [\w"]', text[span[1] : span[1] + 2])
    is_prose = _PROSE_WORD.fullmatch(text, *span) and (goes_on or not naming.is_password_name(name))
    in_flow_map = text[max(0, match.start() - 2) : match.start()].strip() in ("{", ",") and not goes_on
    return nothing if is_prose and not in_flow_map else span


def _values_named_afterwards(text: str) -> Iterator[Span]:
    covered = 0
    for match in _ENV_VALUE.finditer(text):
        if match.end() >= covered:
            start, covered = scalar_at(text, match.end(), whole_line=match[0].startswith("-"))
            entry = _ENV_NAME_AFTER.match(text, covered)
            if entry and naming.holds_secret(entry["name"], text[start:covered]):
                yield start, covered


def _opens_line(text: str, position: int, after: str = "") -> bool:
    """`after` is a pattern for a word that may come first."""
    first = max(0, position - 100)
    _, line_break, before = text[first:position].rpartition("\n")
    before = before.strip(" \t-+#|0123456789\ufeff")
    return (bool(line_break) or first == 0) and (not before or re.fullmatch(f"{after}(?: set)?", before) is not None)


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def shaped_secrets(text: str) -> Iterator[Span]:
    for shape in _SHAPES:
        for match in re.finditer(shape, text):
            yield match.span(match.lastindex or 0)
    for header in _COOKIES.finditer(text):
        yield from (cookie.span(1) for cookie in _COOKIE.finditer(text, *header.span(1)))
    for block in _ACCOUNTS.finditer(text):
        yield from (account.span(1) for account in _ACCOUNT.finditer(text, *block.span(1)))


def random_words(text: str) -> Iterator[Span]:
    """What looks generated is hidden wherever it is, so a secret needs no name or format that lads knows."""
    for word in _LONG_WORD.finditer(text):
        if word[0].islower() or word[0].isupper():
            continue
        pieces = list(_PIECE.finditer(text, *word.span()))
        odd = [piece for piece in pieces if naming.is_random(piece[0])]
        if sum(len(piece[0]) for piece in odd) >= _SHORTEST_RANDOM:
            mixed = [piece for piece in pieces if not piece[0].islower() and not piece[0].isdigit()]
            is_base64 = word[0].endswith("=") or len(odd) > 1
            yield (mixed[0].start(), word.end()) if is_base64 else odd[0].span()


def literal_parts(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    """What is left of values without a template's code. Inside an action, only a string can be a secret."""
    actions = [action.span() for action in _TEMPLATE_ACTION.finditer(text)]
    ends = [end for _, end in actions]
    for start, end in spans:
        touched = actions[bisect_right(ends, start) : bisect_right(ends, end) + 1]
        touched = [action for action in touched if action[0] < end]
        if touched and touched[0][0] < start and end < touched[0][1]:
            is_string = text[start - 1] in "\"'`" or text[end] in "\"'`@"
            touched = [] if is_string and not _TEMPLATE_WORDS.fullmatch(text, start, end) else touched
        for stop, resume in (*touched, (end, end)):
            part = text[start:stop]
            if not naming.is_harmless(part) and (not touched or re.search(r"\w", part)):
                yield start, stop
            start = resume
