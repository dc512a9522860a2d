"""A Kubernetes API server, spoken to in plain JSON by API version and kind.

The client's dynamic API would replace only `_resource` and `_discovered`, and gains no speed: it takes 4 requests to
list one kind where this takes 2, and both take about 22 to find all kinds. It also keeps its cache in the shared
temporary folder, and goes past `_send` and `Connection`, which refuse writes, impersonate and wait out a busy server.
"""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self
from urllib.parse import quote, urlencode

from lads._clients.kubeconfig import Connection
from lads._values.errors import InputError, ServiceError
from lads._values.objects import Json, lookup

_PAGE = 500
_GREETING_SECONDS = 5
_LOG_BYTES = 1_000_000
_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "apply": "application/apply-patch+yaml",
}
_JSON = "application/json"


class ApiRefusal(ServiceError):
    """The server answered, and said no. `fields` are the field paths that it blames, as it writes them."""

    def __init__(self, context: str, status: int, message: str, fields: tuple[str, ...] = ()) -> None:
        super().__init__(f"the cluster '{context}' answered {status}: {message}")
        self.status, self.message, self.fields = status, message, fields


@contextlib.contextmanager
def ignoring(*statuses: int) -> Iterator[None]:
    try:
        yield
    except ApiRefusal as refusal:
        if refusal.status not in statuses:
            raise


@dataclass(frozen=True)
class ServedKind:
    """`names` are the others that kubectl takes for it, such as the singular and the short ones."""

    api_version: str
    kind: str
    plural: str
    namespaced: bool
    names: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


class Cluster:
    """One named context. Unless it was connected as writable, nothing but GET ever leaves it."""

    def __init__(self, connection: Connection, *, writable: bool) -> None:
        self.context, self.server = connection.context, connection.server
        self._connection, self._writable = connection, writable
        self._served: dict[str, dict[str, ServedKind]] = {}
        self._kinds: tuple[ServedKind, ...] = ()

    @classmethod
    def connect(cls, context: str, kubeconfig: Path | None, *, writable: bool) -> Self:
        """The kubeconfig's current context is never used, not even as a default."""
        connection = Connection(context, kubeconfig)
        status, _ = connection.send("GET", "/api", None, _JSON, _GREETING_SECONDS)
        if status == 401:
            raise ApiRefusal(context, status, "it does not accept the context's credentials. Log in again")
        return cls(connection, writable=writable)

    def kinds(self) -> tuple[ServedKind, ...]:
        """Each kind once, in its preferred version, built-in groups first. A group that is down is left out."""

        def served(version: str) -> Mapping[str, ServedKind]:
            try:
                return self._discovered(version)
            except ApiRefusal as refusal:
                if version == "v1" or refusal.status in (401, 429):
                    raise
                return {}

        if not self._kinds:
            groups = self._json("GET", "/apis").get("groups") or ()
            entries = (each for group in groups for each in (group.get("preferredVersion"), *group["versions"]))
            versions = dict.fromkeys(("v1", *(each["groupVersion"] for each in entries if each)))
            found: dict[tuple[str, str], ServedKind] = {}
            with ThreadPoolExecutor(8) as pool:
                for each in (each for kinds in pool.map(served, versions) for each in kinds.values()):
                    found.setdefault((each.group, each.kind), each)
            self._kinds = tuple(found.values())
        return self._kinds

    def resolve(self, name: str) -> ServedKind | None:
        """The kind that kubectl would take a word for, such as Deployment, deploy or issuers.cert-manager.io."""
        word, _, group = name.strip().lower().partition(".")
        kinds = [
            each
            for each in self.kinds()
            if f"{each.group}.".startswith(f"{group}." if group else "")
            or group == ".".join(reversed(each.api_version.split("/")))
        ]
        in_full = (each for each in kinds if word in (each.kind.lower(), each.plural))
        return next(in_full, None) or next((each for each in kinds if word in each.names), None)

    def list(
        self,
        api_version: str,
        kind: str,
        namespace: str | None = None,
        label_selector: str = "",
        field_selector: str = "",
    ) -> Iterator[Json]:
        """Every object of a kind, a page at a time; in all namespaces unless one is given."""
        path = self._path(api_version, kind, namespace)
        query = {"limit": str(_PAGE), "labelSelector": label_selector, "fieldSelector": field_selector}
        while True:
            page = self._json("GET", path, query)
            for item in page.get("items") or ():
                yield {"apiVersion": api_version, "kind": kind, **item}
            query["continue"] = lookup(page, ("metadata", "continue"))
            if not query["continue"]:
                return

    def get(self, api_version: str, kind: str, name: str, namespace: str | None = None) -> Json | None:
        with ignoring(404):
            return self._json("GET", self._path(api_version, kind, namespace, name))
        return None

    def logs(
        self, namespace: str, pod: str, container: str, previous: bool = False, tail: int = 200, *, seconds: int = 0
    ) -> str:
        """Empty for a container that has not run, or whose log is gone. With `seconds`, only that many back."""
        query = {"container": container, "tailLines": str(tail), "limitBytes": _LOG_BYTES}
        query |= {"previous": "true" if previous else "", "sinceSeconds": seconds}
        with ignoring(400, 404):
            raw = self._send("GET", self._path("v1", "Pod", namespace, pod) + "/log", query)
            if not raw.startswith(b"unable to retrieve container logs"):  # the kubelet sends this with the status 200
                return raw.decode(errors="replace")
        return ""

    def get_raw(self, path: str) -> str:
        """The body at a path such as /version, as text."""
        return self._send("GET", path).decode(errors="replace")

    def status_of(self, kind: str, name: str, namespace: str, port: int, path: str, seconds: float) -> int:
        """The status of a GET that the API server passes on to a Pod or Service. Its own refusal is raised."""
        route, mark, query = path.partition("?")
        if {".", ".."} & set(route.split("/")):
            raise ServiceError(f"the path {route} would lead out of {kind}/{name}")
        proxy = f"{self._path('v1', kind, namespace, f'{name}:{port}')}/proxy/{quote(route.lstrip('/'))}"
        status, raw = self._connection.send("GET", proxy + mark + quote(query, safe="=&%"), None, "", seconds)
        answer = _parsed(raw) or {} if status >= 400 else {}
        if answer.get("kind") == "Status":
            raise ApiRefusal(self.context, status, str(answer.get("message")))
        return status

    def is_namespaced(self, api_version: str, kind: str) -> bool:
        return self._resource(api_version, kind).namespaced

    def create(self, body: Json, *, dry_run: bool = False, strict: bool = True) -> Json:
        """Creates the object in the namespace that it names, and returns it as stored."""
        namespace = lookup(body, ("metadata", "namespace"))
        path = self._path(str(body.get("apiVersion", "")), str(body.get("kind", "")), namespace)
        return self._json("POST", path, _write_options(dry_run, strict), body)

    def patch(
        self,
        api_version: str,
        kind: str,
        name: str,
        namespace: str | None,
        patch: Json,
        *,
        style: Literal["merge", "strategic", "apply"] = "merge",
        dry_run: bool = False,
    ) -> Json:
        query = _write_options(dry_run, strict=True) | {"force": "true" if style == "apply" else ""}
        return self._json("PATCH", self._path(api_version, kind, namespace, name), query, patch, _PATCH_TYPES[style])

    def delete(
        self,
        api_version: str,
        kind: str,
        name: str,
        namespace: str | None = None,
        *,
        dry_run: bool = False,
        preconditions: Json | None = None,
    ) -> None:
        """Starts the deletion, dependents included. An object that is already gone is no error."""
        options: Json = {"propagationPolicy": "Background", "preconditions": preconditions}
        options["dryRun"] = ["All"] if dry_run else []
        with ignoring(404):
            self._send("DELETE", self._path(api_version, kind, namespace, name), body=options)

    def kill_pods(self, namespace: str) -> None:
        """Deletes every pod of a namespace with no grace period."""
        self._send("DELETE", f"/api/v1/namespaces/{_segment(namespace)}/pods", body={"gracePeriodSeconds": 0})

    def _path(self, api_version: str, kind: str, namespace: str | None, name: str | None = None) -> str:
        resource = self._resource(api_version, kind)
        scope = f"/namespaces/{_segment(namespace)}" if namespace and resource.namespaced else ""
        return f"{_root(api_version)}{scope}/{resource.plural}" + ("" if name is None else f"/{_segment(name)}")

    def _resource(self, api_version: str, kind: str) -> ServedKind:
        # A miss is asked again each time, since a CustomResourceDefinition may have come since.
        if found := self._served.get(api_version, {}).get(kind) or self._discovered(api_version).get(kind):
            return found
        raise ApiRefusal(self.context, 404, f'no matches for kind "{kind}" in version "{api_version}"')

    def _discovered(self, api_version: str) -> Mapping[str, ServedKind]:
        entries: Sequence[Json] = ()
        with ignoring(404), contextlib.suppress(InputError):
            entries = self._json("GET", _root(api_version)).get("resources") or ()
        self._served[api_version] = {
            entry["kind"]: ServedKind(
                api_version,
                entry["kind"],
                entry["name"],
                bool(entry["namespaced"]),
                tuple(filter(None, (entry.get("singularName"), *(entry.get("shortNames") or ())))),
                tuple(entry.get("verbs") or ()),
            )
            for entry in entries
            if "/" not in entry["name"]
        }
        return self._served[api_version]

    def _json(
        self, method: str, path: str, query: Json | None = None, body: Json | None = None, content_type: str = _JSON
    ) -> Json:
        answer = _parsed(self._send(method, path, query, body, content_type))
        if answer is None:
            raise ServiceError(f"the server of the context '{self.context}' does not answer like a Kubernetes API")
        return answer

    def _send(
        self, method: str, path: str, query: Json | None = None, body: Json | None = None, content_type: str = _JSON
    ) -> bytes:
        if method != "GET" and not self._writable:
            raise ServiceError(f"the cluster '{self.context}' was named for reading only, so {method} is refused")
        if parameters := urlencode({key: value for key, value in (query or {}).items() if value}):
            path = f"{path}?{parameters}"
        status, raw = self._connection.send(method, path, body, content_type, patient=True)
        if status >= 300:
            answer = _parsed(raw) or {}
            message = answer.get("message") or raw.decode(errors="replace").strip()[:300]
            causes = lookup(answer, ("details", "causes")) or ()
            fields = tuple(cause["field"] for cause in causes if cause.get("field"))
            raise ApiRefusal(self.context, status, str(message), fields)
        return raw


def _parsed(raw: bytes) -> Json | None:
    try:
        answer = json.loads(raw)
    except ValueError:
        return None
    return answer if isinstance(answer, dict) else None


def _write_options(dry_run: bool, strict: bool) -> dict[str, str]:
    validation = "Strict" if strict else "Ignore"
    return {"fieldManager": "lads", "fieldValidation": validation, "dryRun": "All" if dry_run else ""}


def _root(api_version: str) -> str:
    group, _, version = api_version.rpartition("/")
    return f"/apis/{_segment(group)}/{_segment(version)}" if group else f"/api/{_segment(version)}"


def _segment(name: str) -> str:
    """A name as one step of a URL. An empty one would address the whole collection."""
    if name in ("", ".", ".."):
        raise InputError(f"'{name}' is not a name that Kubernetes accepts")
    return quote(name, safe=":")
