"""A Kubernetes API server, spoken to in plain JSON by API version and kind."""

import json
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, Self
from urllib.parse import quote, urlencode

from lads._outside.kubeconfig import Connection
from lads._values.errors import InputError, ServiceError
from lads._values.paths import Json, lookup

_PAGE = 500
_GREETING_SECONDS = 5
_THROTTLED_WAITS = (0.5, 1.0, 2.0)
_LOG_BYTES = 1_000_000
_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "apply": "application/apply-patch+yaml",
}


class ApiRefusal(ServiceError):
    """The server answered, and said no. `fields` are the field paths that it blames, as it writes them."""

    def __init__(self, context: str, status: int, message: str, fields: tuple[str, ...] = ()) -> None:
        super().__init__(f"the cluster '{context}' answered {status}: {message}")
        self.status = status
        self.message = message
        self.fields = fields


class UnknownKind(ApiRefusal):
    """The server does not serve this kind in this API version."""


class Cluster:
    """One named context. Unless it was connected as writable, nothing but GET ever leaves it."""

    def __init__(self, connection: Connection, *, writable: bool) -> None:
        self.context = connection.context
        self.server = connection.server
        self._connection = connection
        self._writable = writable
        self._served: dict[str, dict[str, Json]] = {}

    @classmethod
    def connect(cls, context: str, kubeconfig: Path | None, *, writable: bool) -> Self:
        """The kubeconfig's current context is never used, not even as a default."""
        connection = Connection(context, kubeconfig)
        status, _ = connection.send("GET", "/api", None, "application/json", _GREETING_SECONDS)
        if status == 401:
            raise ApiRefusal(context, status, "it does not accept the context's credentials. Log in again")
        return cls(connection, writable=writable)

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
        try:
            return self._json("GET", self._path(api_version, kind, namespace, name))
        except ApiRefusal as refusal:
            if refusal.status == 404:
                return None
            raise

    def logs(
        self, namespace: str, pod: str, container: str, previous: bool = False, tail: int = 200, *, seconds: int = 0
    ) -> str:
        """Empty for a container that has not run, or whose log is gone. With `seconds`, only that many back."""
        query = {"container": container, "tailLines": str(tail), "limitBytes": str(_LOG_BYTES)}
        query["previous"] = "true" if previous else ""
        query |= {"sinceSeconds": str(seconds)} if seconds else {}
        try:
            raw = self._send("GET", self._path("v1", "Pod", namespace, pod) + "/log", query)
        except ApiRefusal as refusal:
            if refusal.status in (400, 404):
                return ""
            raise
        text = raw.decode(errors="replace")
        # The kubelet sends this with the status 200.
        return "" if text.startswith("unable to retrieve container logs") else text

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
        return bool(self._resource(api_version, kind)["namespaced"])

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
        try:
            self._send("DELETE", self._path(api_version, kind, namespace, name), body=options)
        except ApiRefusal as refusal:
            if refusal.status != 404:
                raise

    def kill_pods(self, namespace: str) -> None:
        """Deletes every pod of a namespace with no grace period."""
        self._send("DELETE", f"/api/v1/namespaces/{_segment(namespace)}/pods", body={"gracePeriodSeconds": 0})

    def _path(self, api_version: str, kind: str, namespace: str | None, name: str | None = None) -> str:
        resource = self._resource(api_version, kind)
        scope = f"/namespaces/{_segment(namespace)}" if namespace and resource["namespaced"] else ""
        return f"{_root(api_version)}{scope}/{resource['name']}" + ("" if name is None else f"/{_segment(name)}")

    def _resource(self, api_version: str, kind: str) -> Json:
        # A miss is asked again each time, since a CustomResourceDefinition may have come since.
        if kind not in self._served.get(api_version, {}):
            try:
                found = self._json("GET", _root(api_version)).get("resources") or []
            except InputError:
                found = []
            except ApiRefusal as refusal:
                if refusal.status != 404:
                    raise
                found = []
            self._served[api_version] = {entry["kind"]: entry for entry in found if "/" not in entry["name"]}
        if kind not in self._served[api_version]:
            raise UnknownKind(self.context, 404, f'no matches for kind "{kind}" in version "{api_version}"')
        return self._served[api_version][kind]

    def _json(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: Json | None = None,
        content_type: str = "application/json",
    ) -> Json:
        answer = _parsed(self._send(method, path, query, body, content_type))
        if answer is None:
            raise ServiceError(f"the server of the context '{self.context}' does not answer like a Kubernetes API")
        return answer

    def _send(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: Json | None = None,
        content_type: str = "application/json",
    ) -> bytes:
        if method != "GET" and not self._writable:
            raise ServiceError(f"the cluster '{self.context}' was named for reading only, so {method} is refused")
        if parameters := urlencode({key: value for key, value in (query or {}).items() if value}):
            path = f"{path}?{parameters}"
        status, raw = self._connection.send(method, path, body, content_type)
        for wait in _THROTTLED_WAITS:
            if status == 429:
                time.sleep(wait)
                status, raw = self._connection.send(method, path, body, content_type)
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
