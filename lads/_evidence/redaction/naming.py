"""Which names promise a secret, which values are plainly none, and which values are known to be one."""

import base64
import json
import re
from collections.abc import Container, Iterator
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote

Span = tuple[int, int]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PASSWORD_ENDINGS = ("password", "passwd", "passphrase", "requirepass", "masterauth", "storepass", "keypass")
_SECRET_ENDINGS = (
    *("secret", "token", "apikey", "accesskey", "secretkey", "privatekey", "credential", "credentials"),
    *("authkey", "licensekey", "sessionid", "sessid", "presharedkey", "bindpw", "rootpw", "dbpass"),
)
_SECRET_LAST_WORDS = _set(
    "pass pwd pw pswd creds auth passcode community salt pepper psk pat cookie authorization dockerconfigjson"
    " passkey otp totp mnemonic"
)
_PLURALS = {word + "s": word for word in ("password", "token", "key", "apikey")}
_QUALIFIERS = _set("value data base b64 base64 hash string content json pem old new prod production staging dev test")
_KINDS_OF_KEY = _set(
    "access account admin api app application auth client cookie crypt crypto deploy encrypt encryption fernet gossip"
    " gpg hmac ingest integration jwt licence license master private secret security server service session shared"
    " sign signing ssh subscription tls unseal write"
)
_PUBLIC_KEYS = _set("cache config hash idempotency label object partition primary pub public routing sort topology")
_UPSTREAMS = _set("proxy fastcgi uwsgi scgi grpc memcached")  # as in nginx's proxy_pass
_PINNED = _set("apt chart core cpu gpio image numa package version")
_NO_PIN = re.compile(r".{0,3}|v?\d+[.,-]\d\S*|[a-z]+(?: .*)?")  # a wire's number, a version, a range or words
# A name that ends in one of these is about a secret, and does not hold one.
_ABOUT_A_SECRET = _set(
    "account addr address age algorithm annotation arn attempts attribute audience authentication backend bytes check"
    " class cmd column command complexity cost count create days dir directory disabled domain driver duration enable"
    " enabled encoder encoding encryption endpoint engine env error expiration expire expires expiry field file"
    " filename files folder format from generator header history hint host id image interval issuer iterations key"
    " keys kind label len length lifetime limit location login manager max method min minutes mode mount ms name names"
    " namespace optional path pattern placeholder plugin policy port prefix project prompt provider query ref refs"
    " regex region required reset role rotation rounds scheme scope seconds secrets selector server service size source"
    " stdin store strength timeout ttl type uri url user username validity var version volume"
)
_KINDS_OF_SECRET_OBJECT = _set("ca cert certificate config credentials env existing extra password pull ssl tls")
_WHERE_AND_WHO = _set("user username database dbname schema host hostname port region bucket")

# What follows a flag's name in a sentence.
SMALL_WORDS = _set(
    "a after and are argument as at because before but by directive does flag for from has if in it line of option or"
    " parameter set setting should since so that the then to unset value was were when which while with without"
)
_SWITCHES = _set("true false yes no on off null none nil enabled disabled required optional ~ <none> <nil> <unset>")
_MECHANISMS = _set(
    "0 1 allow anonymous auto aws azure basic bearer cert deny digest external gcp gssapi iam ident include internal"
    " jwt kerberos kubernetes ldap login md5 mtls oauth oauth2 oidc omit password peer plain rbac same-origin saml"
    " sasl scram scram-sha-1 scram-sha-256 scram-sha-512 tls token trust webhook x509"
)
_REFERENCE = re.compile(
    r"""\$\(\w+\)? | \$\(<.* | %[sv] | \.{3} | <(base64|[A-Za-z_\ -])+>
    | \$\(\w+\ .*\) | \$\{[\w.]+(:?[-?])?\} | \$\{(env|file|vault):[\w./:-]+\} | \$?\{\{[^{}]*\}\}
    | \$(?!(\w*?\d[A-Z]){2})[A-Z_][A-Z0-9_]* | \$[a-z]+(_[a-z]+)+ | \$__(env|file)\{.*\} | %\(\w+\)s | \{env\.\w+\}
    | \$(pass|password|pw|token|secret|key|auth) | (open|getenv|[a-z_]+(\.[a-z_]+)+)\(.*\)
    | <path:.*> | (ref\+\w+://|vault:\w+/|os\.environ|process\.env\.|ENV\[).*
    | <set\ to\ the\ key.* | \d+\ bytes | \*+ | [\[<]?(?i:redacted|secret)[\]>] | (?i:redacted)
    | (file:/*|\.{0,2})(/[a-z0-9_.-]+){2,}/? | \.?/[a-z0-9_-]+\.[a-z]{2,4}""",
    re.VERBOSE,
)
_MAP_OF_SECRETS = re.compile(
    r"(?i)(?:extra|env|app)?_?secrets?_?(?:env|envs|envVars|environment|vars|data|values)?|tokens|passwords|apiKeys"
    r"|secureJsonData"
)
_LONGEST_REFERENCE = 300
_SYLLABLES = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])")
_PRONOUNCEABLE = re.compile(r"(?i)(?=.{3})(?=.*[aeiouy])(?!.*(?:q[^ul]|[^aeiouy]{5}))|https?|tls|ssl|gcm|cbc|grpc|xml")

_SHORTEST = 4
_SHORTEST_INSIDE_A_WORD = 8
_SHORTEST_LINE = 16
_LONGEST_PORT = 5
_LONGEST_PASSWORD = 100

# Hiding these everywhere would shred the evidence, and the gaps would spell out the secret.
_EVERYDAY_WORDS = _set(
    "admin administrator application auth basic cache config database debug default demo development disable error"
    " example guest http https info local localhost main mariadb master mongo mongodb mysql name pass password postgres"
    " postgresql prod production public rabbitmq redis require root secret server service staging system test token"
    " user username value warn warning airflow change changeme elastic elasticsearch grafana influxdb jenkins kafka"
    " keycloak minio mosquitto neo4j nginx oracle prometheus secrets vault wordpress 127.0.0.1 0.0.0.0"
)


def holds_secret(name: str, value: str) -> bool:
    if not is_secret_name(name) or is_harmless(value):
        return False
    if is_password_name(name):
        return True
    if _is_pin(_words(name)):
        return not _NO_PIN.fullmatch(value)
    is_amount = value.isdigit() and _words(name)[-1] in _PLURALS  # max_tokens
    return not is_amount and value.lower() not in _MECHANISMS


def is_secret_entry(holder: str, key: str, value: str) -> bool:
    """Charts keep values under `secrets` or `secretEnv` by any name. `DB_PASSWORD: {value: x}` is of the same sort."""
    if key == "value":
        return holds_secret(holder, value)
    words = _words(key)
    if not (words and holds_secrets(holder)) or words[-1] in _WHERE_AND_WHO or "existing" in words:
        return False
    is_about_it = words[-1] in _ABOUT_A_SECRET or may_name_a_secret(key)
    return not (is_about_it or is_harmless(value) or value.isdigit() or value.lower() in _MECHANISMS)


def holds_secrets(name: str) -> bool:
    return _MAP_OF_SECRETS.fullmatch(name) is not None


def is_secret_file(path: str) -> bool:
    """Such as password.txt, tls.key or secrets/db.env. Manifests, code and documents show by their content."""
    *folders, name = path.lower().split("/")
    stem, _, ending = name.lstrip(".").partition(".")
    if ending.rpartition(".")[2] not in ("", "txt", "env", "key", "secret", "token", "properties"):
        return False
    return is_secret_name(stem) or ending in ("key", "secret", "token") or "secrets" in (*folders[-1:], *_words(name))


def is_harmless(value: str) -> bool:
    """A switch, a variable, a file's path or a mask: each is a clue, and none is the secret itself."""
    if len(value) > _LONGEST_REFERENCE:
        return False
    value = value.strip()
    is_switch = value.lower().rstrip("`.,") in _SWITCHES
    return not value or is_switch or _REFERENCE.fullmatch(value.removeprefix("\\")) is not None


def is_random(word: str) -> bool:
    """Names that Kubernetes makes up and digests have one case, and names that people make up are mostly syllables."""
    if word.islower() or word.isupper() or not any(map(str.isdigit, word)) or not any(map(str.isalpha, word)):
        return False
    if len(set(word)) < min(len(word), 5) or re.fullmatch(r"[A-Z][a-z]{1,3}\d+[a-zA-Z]?", word):  # a banner; -Xmx512m
        return False
    return 2 * sum(len(part) for part in _SYLLABLES.findall(word) if _PRONOUNCEABLE.match(part)) < len(word)


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    words = _words(name)
    while len(words) > 1 and (words[-1] in _QUALIFIERS or words[-1].isdigit()):
        words.pop()
    if not words or "automount" in words or name in ("PWD", "tls.crt"):
        return False
    last, before = _PLURALS.get(words[-1], words[-1]), words[-2] if len(words) > 1 else ""
    if last == "key":
        is_of_a_secret = "existing" in words or before in ("password", "token")
        by_convention = name.isupper() and before not in ("", *_PUBLIC_KEYS)
        names_keys = words[-2:] == ["secret", "keys"]
        return not (is_of_a_secret or names_keys) and (before in _KINDS_OF_KEY or by_convention)
    if last == "secret" and (before in _KINDS_OF_SECRET_OBJECT or "existing" in words or "/" in name):
        return False
    if last.endswith(_PASSWORD_ENDINGS + _SECRET_ENDINGS) or _is_pin(words) or (last == "seed" and "otp" in before):
        return True
    if last in _SECRET_LAST_WORDS:
        return before not in _UPSTREAMS or last != "pass"
    markers = _PASSWORD_ENDINGS + (_SECRET_ENDINGS if name.isupper() else ())
    return last not in _ABOUT_A_SECRET and any(word.endswith(markers) for word in words)


@lru_cache(maxsize=4096)
def is_password_name(name: str) -> bool:
    return "".join(_words(name)).endswith(_PASSWORD_ENDINGS)


def may_name_a_secret(name: str) -> bool:
    """Charts use `authSecret` and `secretKey` both for a value and for the name of a Secret or of its key."""
    words = _words(name)
    return words[-1:] == ["secret"] or words[-2:] == ["secret", "key"]


def is_address(name: str, value: str) -> bool:
    """The user, host or database that a Secret keeps beside a password. Errors must still be able to name it."""
    words = _words(name)
    is_named_so = bool(words) and (words[-1] in _WHERE_AND_WHO or words[1:] == ["db"])
    return is_named_so and not is_secret_name(name) and re.fullmatch(r"[a-z0-9_.:-]{1,100}", value) is not None


def is_spelt_like(word: str, meant: str) -> bool:
    """In any case, and with a letter lost, added, changed or out of place."""
    word = word.lower()
    if abs(len(word) - len(meant)) > 1:
        return False
    shorter, wanted = ({each, *(each[:at] + each[at + 1 :] for at in range(len(each)))} for each in (word, meant))
    return not shorter.isdisjoint(wanted)


def _is_pin(words: list[str]) -> bool:
    return ("pin" in words[-1:] or "".join(words[-2:]).endswith("pincode")) and _PINNED.isdisjoint(words)


def _words(name: str) -> list[str]:
    words = re.findall(r"[Bb](?:ase)?64|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name[-120:])
    return [_as_meant(word.lower()) for word in words]


@lru_cache(maxsize=4096)
def _as_meant(word: str) -> str:
    if word != "passwords" and is_spelt_like(word, "password"):
        return "password"
    return next((meant for meant in ("secret", "token") if sorted(word) == sorted(meant)), word)


class KnownValues:
    """Finds the secrets that have been seen once wherever they turn up again, in any of their usual spellings.

    They are indexed by their first characters, so that a search takes no longer for thousands than for one.
    """

    def __init__(self) -> None:
        self._added: set[str] = set()
        self._spellings: set[str] = set()
        self._lengths: dict[str, set[int]] = {}

    def add(self, value: str) -> None:
        value = value.strip()
        if value in self._added or _is_trivial(value):
            return
        self._added.add(value)
        lines = (line.strip() for line in value.splitlines())
        long_lines = (line for line in lines if len(line) >= _SHORTEST_LINE and not line.startswith("-----"))
        for spelling in {*_spellings(value), *_as_parsers_quote(value), *long_lines}:
            if not _is_trivial(spelling):
                self._spellings.add(spelling)
                self._lengths.setdefault(spelling[:_SHORTEST], set()).add(len(spelling))

    def find(self, text: str, public: Container[str]) -> Iterator[Span]:
        if not self._lengths:
            return
        covered = 0
        for start in (at for at in range(len(text)) if text[at : at + _SHORTEST] in self._lengths):
            for length in sorted(self._lengths[text[start : start + _SHORTEST]], reverse=True):
                end = start + length
                # A match that adds little to the last one is passed over, or repetitive text would be quadratic.
                if end <= covered or (start < covered and end - covered < length // 16):
                    break
                found = text[start:end]
                if end <= len(text) and found in self._spellings and found not in public and _stands(text, start, end):
                    covered = end
                    yield start, end
                    break


def _is_trivial(value: str) -> bool:
    return (
        len(value) < _SHORTEST
        or (value.isdigit() and len(value) <= _LONGEST_PORT)
        or value.lower() in _EVERYDAY_WORDS
        or value in SMALL_WORDS
        or is_harmless(value)
    )


def _spellings(value: str) -> Iterator[str]:
    raw = value.encode(errors="replace")
    yield from (value, unquote(value), value.replace("'", "''"), repr(value)[1:-1])
    yield from (quote(raw), quote(raw, safe=""), quote_plus(raw), quote(raw, safe="$&+,;="))
    yield from (base64.b64encode(raw).decode(), base64.b64encode(raw + b"\n").decode())
    in_json = json.dumps(value, ensure_ascii=False)[1:-1]
    as_go_writes = in_json.replace("&", r"\u0026").replace("<", r"\u003c").replace(">", r"\u003e")
    for escaped in {in_json, as_go_writes, json.dumps(value)[1:-1], in_json.replace("/", r"\/")}:
        yield from (escaped, json.dumps(escaped, ensure_ascii=False)[1:-1])


def _as_parsers_quote(value: str) -> Iterator[str]:
    """A password without its quotes is read as an alias, a tag or a map, and the error holds a part of it."""
    if len(value) > _LONGEST_PASSWORD or "/" in value or len(value.split()) > 2:
        return
    parts = re.findall(r"[\w-]{6,}", value)
    yield from (part for part in parts if value[0] in "*&!%@`|>{[" or not re.fullmatch(r"[A-Za-z_-]+|\d+", part))
    yield value.lstrip("*&!")
    yield f"{value[:7]}..."  # as Go's YAML cuts a value short


def _stands(text: str, start: int, end: int) -> bool:
    """A short value, or one that is just a word, counts only where it is not part of a longer name."""
    found = text[start:end]
    if len(found) >= _SHORTEST_INSIDE_A_WORD and not (found.isalpha() and found.islower() and len(found) < 14):
        return True
    before, after = text[max(0, start - 3) : start], text[end : end + 1]
    follows_escape = before[-2:] in (r"\n", r"\t") or before.startswith("%")
    return (follows_escape or not _joins(before[-1:])) and not _joins(after)


def _joins(character: str) -> bool:
    return character.isalnum() or character in ("-", "_")
