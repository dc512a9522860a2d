"""Secrets that are known by their own shape, or by the syntax around them."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from lads._evidence.redaction import naming
from lads._evidence.redaction.assignments import Span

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
