"""What takes the place of the user's Secrets, storage and nodes in a trial."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import PurePosixPath

from lads._clients.cluster import ApiRefusal, Cluster
from lads._clients.network import Certificates, issue
from lads._kube.graph import Graph
from lads._kube.kinds import data_keys, references
from lads._kube.names import service_hosts
from lads._kube.neighbours import settings
from lads._kube.pods import containers, replicas, spec_path, volumes
from lads._values.objects import FieldPath, Json, Ref, Resource, leaves, lookup
from lads._verify.scratch import ENFORCE, RESTRICTED
from lads._verify.surroundings import Surroundings, claims_of, runs_pods
from lads._verify.trial.selection import TrialSelection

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
    "key": r"(tls|ssl|server|client|private|rsa).*\.key$|key\.pem$|private.?key$|^id_rsa$",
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
VOLUME_SETUP = "lads-volumes"
_NOT_EMPTY = re.compile(r"lost\+found|(?:directory|folder)\b.*(?:not empty|has files)", re.IGNORECASE)
_DENIED = re.compile(r"permission denied|EACCES|AccessDenied|not writable", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w/.])/\w")
_MOST_REPLICAS = 3
_DEFAULT_CLASS = "storageclass.kubernetes.io/is-default-class"
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Secrets:
    """Values of the form that each key's name calls for. No real value is ever read.

    Every password is the same word, so a client agrees with its server, and every certificate is from one authority.
    """

    def __init__(self, selection: TrialSelection, graph: Graph, names: Mapping[str, str]) -> None:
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
        uses = [(item, path) for item, path in self._key_paths(secret.ref) if item.get(*path) == key]
        variables = [str(item.get(*path[:-3], "name")) for item, path in uses if "valueFrom" in path]
        files = [str(item.get(*path[:-1], "path")) for item, path in uses if "valueFrom" not in path]
        names = [key, *variables, *files]
        forms = (form for name in names for form, pattern in _FORMS.items() if re.search(pattern, name.lower()))
        # A key that says what it holds is believed before the name that a reader gives it.
        form = "" if re.search(r"(password|token|secret)$", key.lower()) else next(forms, "")
        has_certificate = any(other.endswith((".crt", ".pem")) for other in data_keys(secret))
        match "key" if key.endswith(".key") and has_certificate else form:
            case "authority" | "key" | "certificate" as part:
                return str(getattr(self._certificates, part))
            case "both":
                return self._certificates.certificate + self._certificates.key
            case "accounts" if not variables:
                return self._accounts(secret.ref)
            case "userlist":
                return "".join(f'"{user}" "{WORD}"\n' for user in self._users())
            case "url" | "host" | "port" | "user" | "database":
                return self._login(secret.ref, names).get(form) or WORD
        return {"map": "{}", "empty": ""}.get(form, WORD)

    def _readers(self, ref: Ref) -> list[Resource]:
        return [item for item in self._workloads if any(need.target == ref for need in references(item))]

    def _key_paths(self, ref: Ref) -> Iterator[tuple[Resource, FieldPath]]:
        for item in self._workloads:
            yield from ((item, path) for need in references(item) if need.target == ref for path in need.key_paths)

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
        servers = [
            (service, port["port"], workload)
            for service in self._selection.of_kind("Service")
            for _, port in service.items("spec", "ports")
            for workload in self._graph.behind(service)
            if port.get("port") in _SERVERS and workload.ref in self._selection.members
        ]
        spoken = (re.sub(r"[^a-z]", " ", " ".join(words).lower()) for words in (names, [ref.name]))
        fitting = ([each for each in servers if re.search(_SERVERS[each[1]][2], text)] for text in spoken)
        if not (found := next(filter(None, fitting), [])):
            return {"url": "http://placeholder.invalid/"}

        def closeness(server: tuple[Resource, int, Resource]) -> tuple[bool, ...]:
            service, _, workload = server
            return workload in self._readers(ref), service.ref.namespace == ref.namespace, service.name in ref.name

        service, port, workload = max(found, key=closeness)
        scheme, usual_user, _ = _SERVERS[port]
        user = self._setting(workload, r"^[A-Z_]+_USER(NAME)?$") or usual_user
        password = self._setting(workload, r"^[A-Z_]*PASS(WORD)?(_FILE)?$") and WORD
        database = self._setting(workload, r"^[A-Z_]+_(DB|DATABASE)$") or (user if scheme == "postgresql" else "")
        host = f"{service.name}.{self._names[service.ref.namespace]}.svc"
        account = f"{user}:{password or user}@" if user or password else ""
        options = {"postgresql": "?sslmode=disable", "mongodb": "?authSource=admin"}.get(scheme, "")
        url = f"{scheme}://{account}{host}:{port}" + (f"/{database}{options}" if database or options else "")
        return {"url": url, "host": host, "port": str(port), "user": user, "database": database}

    def _setting(self, server: Resource, pattern: str) -> str:
        """What the server is told by a variable of such a name; empty if there is none."""
        plain = (value for name, value in settings(server, self._graph) if value and re.search(pattern, name))
        hidden = (WORD for name in _secret_variables(server, self._graph) if re.search(pattern, name))
        return next(plain, "") or next(hidden, "")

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
            f"{pod}{host}"
            for service in self._selection.of_kind("Service")
            if re.fullmatch(r"[a-z0-9-]{1,63}", service.name)
            for host in service_hosts(service.name, self._names[service.ref.namespace])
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


class Infrastructure:
    """What the trial's cluster can offer in place of the user's nodes and storage."""

    def __init__(self, cluster: Cluster, surroundings: Surroundings, image: str = "") -> None:
        self._cluster, self._surroundings, self._image = cluster, surroundings, image

    def fit(self, workload: Resource) -> Iterator[str]:
        """Changes the workload so that it can run here, with a sentence for each loss."""
        surroundings, spec = self._surroundings, workload.map(*spec_path(workload))
        claims = {name: ref for name, ref, _ in claims_of(workload)}
        for name in surroundings.empty_claims(workload, self.can_provide):
            yield f"The claim {name} of {workload.ref} was an empty folder."
        self._set_up_volumes(workload, claims)
        for _, ref, template in claims_of(workload):
            self.keep_pending(template or {}, ref)
        for ref in surroundings.drop_unknown_classes(workload, self._cluster):
            yield f"The trial's cluster has no {ref}, so {workload.ref} ran without it."
        theirs = surroundings.live("Node")
        if self._nodes and not _has_place(spec, self._nodes) and (not theirs or _has_place(spec, theirs)):
            spec.pop("nodeSelector", None)
            workload.map(*spec_path(workload), "affinity").pop("nodeAffinity", None)
            yield f"The trial's nodes lack the labels that {workload.ref} asks for, so it ran on any node."
        may_shrink = workload.kind == "Deployment" or workload.is_custom
        under_quota = surroundings.graph.of_kind("ResourceQuota", workload.ref.namespace)
        if may_shrink and replicas(workload) > _MOST_REPLICAS and not under_quota:
            workload.map("spec")["replicas"] = _MOST_REPLICAS

    def _set_up_volumes(self, workload: Resource, claims: Mapping[str, Ref]) -> None:
        """An emptyDir is empty and open to all. A disk holds lost+found and is root's, but not every volume is one.

        So it is made like a disk only as far as the incident shows that the user's volume is.
        """
        evidence, graph, spec = (
            self._surroundings.evidence,
            self._surroundings.graph,
            workload.map(*spec_path(workload)),
        )
        said = "\n".join((*(log.text for log in evidence.logs if log.pod.startswith(workload.name)), *evidence.output))
        denials = [line for line in said.splitlines() if _DENIED.search(line)]
        may_be_root = self._surroundings.namespace_labels(workload.ref.namespace).get(ENFORCE) != "restricted"
        mounted = [mount for each in containers(workload) for _, mount in each.items("volumeMounts")]
        commands = []
        mounts: list[Json] = []
        for name, ref in claims.items():
            paths = {str(mount.get("mountPath")).rstrip("/") for mount in mounted if mount.get("name") == name}
            if not paths or "emptyDir" not in volumes(workload).get(name, ((), {}))[1]:
                continue
            folder, claim = f"/volumes/{len(mounts)}", graph.live.get(ref)
            mounts.append({"name": name, "mountPath": folder})
            disk = claim and graph.get(Ref("PersistentVolume", str(claim.get("spec", "volumeName"))))
            formats = (str(value) for key, value in leaves(disk.body) if key[-1] == "fsType") if disk else ()
            if any(each.startswith("ext") for each in formats) or _NOT_EMPTY.search(said):
                commands.append(f"mkdir -p -m 700 {folder}/lost+found")
            if may_be_root and any(path in line or not _PATH.search(line) for line in denials for path in paths):
                has_group = lookup(spec, ("securityContext", "fsGroup")) is not None
                commands.append(f"chmod {'o' if has_group else 'go'}-w {folder}")
        if commands:
            setup = {
                "name": VOLUME_SETUP,
                "image": self._image,
                "command": ["sh", "-ec", "; ".join(commands)],
                "volumeMounts": mounts,
                # It takes no more quota than the pod does anyway.
                "resources": containers(workload)[0].get("resources"),
                "securityContext": RESTRICTED | ({"runAsUser": 0, "runAsNonRoot": False} if may_be_root else {}),
            }
            spec["initContainers"] = [setup, *(spec.get("initContainers") or ())]

    def can_provide(self, claim: Json) -> bool:
        """Only with a new volume that goes when the claim does. One that exists may hold somebody's data."""
        name = lookup(claim, ("spec", "storageClassName"))
        if lookup(claim, ("spec", "volumeName")) or self._storage is None:
            return False
        classes, existing = self._storage
        defaults = (each for each in classes if each.get("metadata", "annotations", _DEFAULT_CLASS) == "true")
        chosen = list(defaults if name is None else (each for each in classes if each.name == name))
        unbound = {volume.get("spec", "storageClassName") for volume in existing if not volume.get("spec", "claimRef")}
        return bool(chosen) and all(
            each.get("reclaimPolicy") == "Delete"
            and each.get("provisioner") != "kubernetes.io/no-provisioner"
            and each.name not in unbound
            for each in chosen
        )

    def keep_pending(self, claim: Json, ref: Ref) -> bool:
        """Whether the claim cannot bind for the user. If so it is made sure not to bind here either."""
        if not self._surroundings.cannot_bind(claim, ref):
            return False
        name = claim["spec"]["storageClassName"]
        offered = (item for items in self._storage or () for item in items)
        if self._storage is None or any(name in (item.name, item.get("spec", "storageClassName")) for item in offered):
            claim["spec"]["storageClassName"] = f"lads-absent-{name}"
        return True

    @cached_property
    def _storage(self) -> tuple[list[Resource], list[Resource]] | None:
        try:
            return self._all("storage.k8s.io/v1", "StorageClass"), self._all("v1", "PersistentVolume")
        except ApiRefusal:
            return None

    @cached_property
    def _nodes(self) -> list[Resource]:
        try:
            return self._all("v1", "Node")
        except ApiRefusal:
            return []

    def _all(self, api_version: str, kind: str) -> list[Resource]:
        return [Resource.of(body) for body in self._cluster.list(api_version, kind)]


def _has_place(spec: Json, nodes: list[Resource]) -> bool:
    pod = Resource.of({"spec": spec})
    terms = [term for _, term in pod.items("spec", "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms")]
    return any(
        all(node.labels.get(key) == value for key, value in pod.map("spec", "nodeSelector").items())
        and any(all(_holds(rule, node.labels) for rule in term.get("matchExpressions") or ()) for term in terms or [{}])
        for node in nodes
    )


def _holds(rule: Json, labels: Json) -> bool:
    value, listed = labels.get(rule.get("key", "")), rule.get("values") or ()
    outcomes = {"In": value in listed, "NotIn": value not in listed, "DoesNotExist": value is None}
    return outcomes.get(rule.get("operator", ""), value is not None)
