"""Stand-in values for Secrets, of the form that each key's name calls for. No real value is ever read.

Every password is the same word, so a client agrees with its server, and every certificate is from one authority.
"""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from lads._clients.network import Certificates, issue
from lads._kube.graph import Graph
from lads._kube.kinds import data_keys, references
from lads._kube.pods import containers, volumes
from lads._values.objects import Json, Ref, Resource, lookup
from lads._verify.replay.copies import runs_pods
from lads._verify.trial.hosts import settings
from lads._verify.trial.selection import Selection

# Long enough for a cookie or an AES key, short enough for a user's name, and valid as base64.
WORD = "placeholder".ljust(32, "0")
# By a server's usual port: its scheme, its user if it is given none, and the words by which settings name it.
_SERVERS = {
    5432: ("postgresql", "postgres", r"postgres|\bpg|database|\bdb\b|sql|\bdsn\b|data source"),
    3306: ("mysql", "root", r"mysql|maria|database|\bdb\b|sql|\bdsn\b|data source"),
    27017: ("mongodb", "", r"mongo|database|\bdb\b"),
    6379: ("redis", "", r"redis|valkey|cache|broker"),
    5672: ("amqp", "guest", r"amqp|rabbit|broker"),
    4222: ("nats", "", r"nats"),
    1883: ("mqtt", "", r"mqtt|broker"),
}
_FORMS = {
    "authority": r"(^|[._-])(ca|root|cacert)([._-].*)?\.(crt|pem|cer)$",
    "private key": r"(tls|ssl|server|client|private|rsa).*\.key$|key\.pem$|private.?key$|^id_rsa$",
    "certificate": r"\.(crt|cer|cert)$|(cert|chain).*\.pem$",
    "both": r"\.pem$",
    "map": r"\.(json|ya?ml)$|^\.docker(configjson|cfg)$",
    "empty": r"\.(sql|sh|js|conf|cnf|cfg|ini|toml|env|properties|acl)$",
    "accounts": r"^auth$|^users$|^\.?(ht)?passwd$|htpasswd|password.?file$|pwfile$",
    "userlist": r"^userlist\.txt$",
    "url": r"(url|uri|dsn|connection.?string|data.source.name)$",
    "host": r"host(name)?$",
    "port": r"(^|[._-]|pg)port$",
    "user": r"user.?(name)?$",
    "database": r"(database|db)(.?name)?$",
}
_DIGEST = re.compile(r"(\s#|password.?sha256\w*\W+)([0-9a-f]{64})\b")


@dataclass(frozen=True)
class _Server:
    service: Resource
    port: int
    workload: Resource

    def setting(self, pattern: str, graph: Graph) -> str:
        """What the server is told by a variable of such a name; empty if there is none."""
        plain = (value for name, value in settings(self.workload, graph) if value and re.search(pattern, name))
        hidden = (WORD for name in _secret_variables(self.workload, graph) if re.search(pattern, name))
        return next(plain, "") or next(hidden, "")


class Secrets:
    def __init__(self, selection: Selection, graph: Graph, names: Mapping[str, str]) -> None:
        self._selection, self._graph, self._names = selection, graph, names
        self._workloads = list(filter(runs_pods, selection.members.values()))

    def data(self, secret: Resource) -> Json:
        """Its `data`. A Secret that the incident does not show gets the files that its readers name."""
        keys = data_keys(secret)
        keys += self._files_named(secret.ref) if secret.ref in self._selection.stand_ins else ()
        return {key: base64.b64encode(self._value(secret, key).encode()).decode() for key in keys}

    def agreeing(self, text: str) -> str:
        """A ConfigMap may hold the other half of a Secret: the authority to trust, or the SHA-256 of a password."""
        if text.lstrip().startswith("-----BEGIN CERTIFICATE-----") and self._selection.of_kind("Secret"):
            return f"{text.rstrip()}\n{self._certificates.authority}"
        if not (_DIGEST.search(text) and any(any(_secret_variables(item, self._graph)) for item in self._workloads)):
            return text
        plain = {_sha256(value) for item in self._workloads for _, value in settings(item, self._graph)}
        return _DIGEST.sub(lambda found: found[0] if found[2] in plain else found[1] + _sha256(WORD), text)

    def _value(self, secret: Resource, key: str) -> str:
        names = [key, *self._read_as(secret.ref, key)]
        forms = (form for name in names for form, pattern in _FORMS.items() if re.search(pattern, name.lower()))
        # A key that says what it holds is believed before the name that a reader gives it.
        form = "" if re.search(r"(password|token|secret)$", key.lower()) else next(forms, "")
        has_certificate = any(other.endswith((".crt", ".pem")) for other in data_keys(secret))
        match "private key" if key.endswith(".key") and has_certificate else form:
            case "authority":
                return self._certificates.authority
            case "private key":
                return self._certificates.key
            case "certificate":
                return self._certificates.certificate
            case "both":
                return self._certificates.certificate + self._certificates.key
            case "map":
                return "{}"
            case "empty":
                return ""
            case "accounts" if key not in self._variables(secret.ref):
                return self._accounts(secret.ref)
            case "userlist":
                return "".join(f'"{user}" "{WORD}"\n' for user in self._users())
            case "url" | "host" | "port" | "user" | "database":
                return self._login(secret.ref, names).get(form) or WORD
        return WORD

    def _readers(self, ref: Ref) -> list[Resource]:
        return [item for item in self._workloads if any(need.target == ref for need in references(item))]

    def _read_as(self, ref: Ref, key: str) -> Iterator[str]:
        """The names of the variables and files that a key becomes."""
        for item in self._readers(ref):
            for path in (path for need in references(item) if need.target == ref for path in need.key_paths):
                if item.get(*path) == key:
                    yield str(item.get(*path[:-3], "name") if "valueFrom" in path else item.get(*path[:-1], "path"))

    def _variables(self, ref: Ref) -> set[str]:
        needs = ((item, need) for item in self._readers(ref) for need in references(item) if need.target == ref)
        return {item.get(*path) for item, need in needs for path in need.key_paths if "valueFrom" in path}

    def _files_named(self, ref: Ref) -> Iterator[str]:
        for item in self._readers(ref):
            text = "\n".join(text for _, text in settings(item, self._graph))
            own = {name for name, (_, v) in volumes(item).items() if lookup(v, ("secret", "secretName")) == ref.name}
            for _, mount in (mount for each in containers(item) for mount in each.items("volumeMounts")):
                if mount.get("name") in own:
                    folder = re.escape(str(PurePosixPath(str(mount.get("mountPath")))))
                    named = [mount["subPath"]] if mount.get("subPath") else re.findall(rf"{folder}/([\w.-]*\w)", text)
                    yield from (name for name in named if re.fullmatch(r"\.?\w[\w.-]*", name, re.ASCII))

    def _login(self, ref: Ref, names: list[str]) -> dict[str, str]:
        """How to reach the server that these names speak of, as that server is set up in the trial."""
        graph = self._graph
        servers = [
            _Server(service, port["port"], workload)
            for service in self._selection.of_kind("Service")
            for _, port in service.items("spec", "ports")
            for workload in graph.behind(service)
            if port.get("port") in _SERVERS and workload.ref in self._selection.members
        ]
        spoken = (re.sub(r"[^a-z]", " ", " ".join(words).lower()) for words in (names, [ref.name]))
        fitting = ([each for each in servers if re.search(_SERVERS[each.port][2], text)] for text in spoken)
        found = next(filter(None, fitting), [])
        if not found:
            return {"url": "http://placeholder.invalid/"}
        readers = self._readers(ref)
        server = max(
            found,
            key=lambda s: (s.workload in readers, s.service.ref.namespace == ref.namespace, s.service.name in ref.name),
        )
        scheme, usual_user, _ = _SERVERS[server.port]
        user = server.setting(r"^[A-Z_]+_USER(NAME)?$", graph) or usual_user
        password = server.setting(r"^[A-Z_]*PASS(WORD)?(_FILE)?$", graph) and WORD
        database = server.setting(r"^[A-Z_]+_(DB|DATABASE)$", graph) or (user if scheme == "postgresql" else "")
        host = f"{server.service.name}.{self._names[server.service.ref.namespace]}.svc"
        account = f"{user}:{password or user}@" if user or password else ""
        options = {"postgresql": "?sslmode=disable", "mongodb": "?authSource=admin"}.get(scheme, "")
        url = f"{scheme}://{account}{host}:{server.port}" + (f"/{database}{options}" if database or options else "")
        return {"url": url, "host": host, "port": str(server.port), "user": user, "database": database}

    def _users(self) -> list[str]:
        """Those that the run's settings name."""
        named = (
            value
            for item in self._workloads
            for name, text in settings(item, self._graph)
            for value in ([text] if re.search(r"USER(NAME)?$", name) else re.findall(r"\s(?:-u|--user) (\w+)", text))
        )
        return [user for user in dict.fromkeys((WORD, *named)) if re.fullmatch(r"[\w.-]+", user)]

    def _accounts(self, ref: Ref) -> str:
        """A file of hashed passwords."""
        hashed = "{SHA}" + base64.b64encode(hashlib.sha1(WORD.encode(), usedforsecurity=False).digest()).decode()
        if any("mosquitto" in each.program for item in self._readers(ref) for each in containers(item)):
            salt = WORD[:12].encode()
            parts = (salt, hashlib.sha512(WORD.encode() + salt).digest())
            hashed = "$6$" + "$".join(base64.b64encode(part).decode() for part in parts)
        return "".join(f"{user}:{hashed}\n" for user in self._users())

    @cached_property
    def _certificates(self) -> Certificates:
        hosts = [
            f"{pod}{service.name}{domain}"
            for service in self._selection.of_kind("Service")
            if re.fullmatch(r"[a-z0-9-]{1,63}", service.name)
            for home in [self._names[service.ref.namespace]]
            for domain in ("", f".{home}", f".{home}.svc", f".{home}.svc.cluster.local")
            for pod in ("", "*.")
        ]
        return issue(WORD, ["localhost", *hosts])


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _secret_variables(workload: Resource, graph: Graph) -> Iterator[str]:
    for need in (need for need in references(workload) if need.target.kind == "Secret"):
        if "valueFrom" in need.path:
            yield str(workload.get(*need.path[:-3], "name"))
        elif "envFrom" in need.path and (secret := graph.get(need.target)):
            yield from data_keys(secret)
