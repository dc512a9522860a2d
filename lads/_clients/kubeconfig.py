"""The connection that one named context of a kubeconfig describes. What cannot be honoured is refused."""

import json
import logging
import os
import re
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from lads._clients import IMPORT_LOCK
from lads._clients.network import is_loopback
from lads._values.errors import InputError, ServiceError
from lads._values.objects import Json

_CONNECT_SECONDS = 4
_ANSWER_SECONDS = 30
_UNSTATED_WAITS = (0.5, 1.0, 2.0)
_MOST_WAITING = 60


class Connection:
    """Authenticated HTTP to one API server. It may be used from several threads."""

    def __init__(self, context: str, kubeconfig: Path | None) -> None:
        with IMPORT_LOCK:
            from kubernetes.client.rest import RESTClientObject

        self.context = context
        self._settings, self._impersonation = _load(context, kubeconfig)
        self.server: str = self._settings.host
        self._settings.connection_pool_maxsize = 16
        try:
            self._pool = RESTClientObject(self._settings).pool_manager
        except ValueError:  # its words would quote the proxy's password
            raise InputError(f"the proxy of the context '{context}' has an address that lads cannot use") from None

    def send(
        self,
        method: str,
        path: str,
        body: object,
        content_type: str,
        seconds: float = _ANSWER_SECONDS,
        patient: bool = False,
    ) -> tuple[int, bytes]:
        """A `patient` request waits for as long as a busy server asks, up to a minute in all."""
        unstated, waited = iter(_UNSTATED_WAITS), 0.0
        while True:
            response = self._request(method, path, body, content_type, seconds)
            asked = response.headers.get("Retry-After", "")
            # After a 5xx a write may have been made, so only a read is sent again.
            is_busy = response.status == 429 or (response.status >= 500 and asked and method == "GET")
            wait = max(float(asked), 1) if asked.isdecimal() else next(unstated, _MOST_WAITING + 1)
            if not (patient and is_busy) or (waited := waited + wait) > _MOST_WAITING:
                return int(response.status), bytes(response.data)
            time.sleep(wait)

    def _request(self, method: str, path: str, body: object, content_type: str, seconds: float) -> Any:
        import urllib3

        headers = urllib3.HTTPHeaderDict(self._impersonation)
        headers.update({"Accept": "application/json, */*", "Accept-Encoding": "gzip", "Content-Type": content_type})
        headers["User-Agent"] = "lads"
        for auth in self._settings.auth_settings().values():
            credential = (auth["value"] or "").strip()
            if not (credential.isascii() and credential.isprintable()):
                raise InputError(f"the token of the context '{self.context}' has a line break or is not ASCII")
            headers.update({auth["key"]: credential} if credential else {})
        try:
            return self._pool.request(
                method,
                self.server + path,
                body=None if body is None else json.dumps(body, default=str).encode(),
                headers=headers,
                timeout=urllib3.Timeout(connect=_CONNECT_SECONDS, read=seconds),
                retries=False,
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = error.__cause__ or error.__context__ or error
            raise ServiceError(
                f"the cluster '{self.context}' at {self.server} does not answer: {cause}. "
                "Check that it is up and that this machine can reach it"
            ) from error


def _load(context: str, kubeconfig: Path | None) -> tuple[Any, list[tuple[str, str]]]:
    """The client's settings, and the headers that it leaves out."""
    from kubernetes.client import Configuration
    from kubernetes.config.kube_config import KubeConfigLoader

    class Loader(KubeConfigLoader):  # type: ignore[misc]
        def _load_authentication(self) -> None:
            """The client logs a failed login, and goes on as nobody. This also runs when a token expires."""
            said: list[logging.LogRecord] = []

            def keep(record: logging.LogRecord) -> bool:
                said.append(record)
                return False

            logging.root.addFilter(keep)
            try:
                super()._load_authentication()
            finally:
                logging.root.removeFilter(keep)
            user = self._user.value if self._user else {}
            if any(map(user.get, ("exec", "auth-provider", "tokenFile"))) and (
                said or not vars(self).keys() & {"token", "cert_file"}
            ):
                # On a terminal the plugin has spoken for itself, and the client stumbles over having no text.
                why = "".join(f": {each.getMessage()[:300]}" for each in said if "NoneType" not in each.getMessage())
                what = "credential plugin" if user.get("exec") or user.get("auth-provider") else "token file"
                raise ServiceError(f"the {what} of the context '{context}' gave no credentials{why}. Log in again")

    files = str(kubeconfig or os.environ.get("KUBECONFIG") or Path("~/.kube/config"))
    merged, settings = _merged(files, context), Configuration()
    try:
        loader = Loader(merged, active_context=context, config_base_path=None)
        if loader._user is None and (name := loader.current_context["context"].get("user")):
            raise InputError(f"the context '{context}' names the user '{name}', which is not in {files}")
        loader.load_and_set(settings)
        _choose_proxy(settings, loader._cluster.safe_get("proxy-url"), context)
        return settings, _impersonation(loader._user.value if loader._user else {})
    except (InputError, ServiceError):
        raise
    except Exception as error:
        raise InputError(
            f"the context '{context}' in {files} cannot be used: its cluster, user or a file that they name is "
            f"missing or malformed. `kubectl --context {context} version` shows which"
        ) from error


def _merged(files: str, context: str) -> Any:
    from kubernetes.config.kube_config import KubeConfigMerger

    try:
        paths = [path for each in files.split(os.pathsep) if each and (path := Path(each).expanduser()).exists()]
        # kubectl passes over a file that says nothing, and the client does not.
        filled = [str(path) for path in paths if path.is_fifo() or re.search(rb"(?m)^\s*[^#\s]", path.read_bytes())]
        merged = KubeConfigMerger(os.pathsep.join(filled)).config
        known = [] if merged is None else sorted(str(entry["name"]) for entry in merged.value["contexts"])
    except Exception as error:  # the client lets every parser's own error through, and those quote the file's secrets
        cause = error.strerror if isinstance(error, OSError) else "it is not a valid kubeconfig"
        raise InputError(f"cannot read {files}: {cause}") from None
    if not paths:
        raise InputError(f"there is no kubeconfig at {files}. Name one with --kubeconfig")
    if context not in known:
        raise InputError(f"there is no context '{context}' in {files}. It has: {', '.join(known) or 'none'}")
    return merged


def _choose_proxy(settings: Any, named: str | None, context: str) -> None:
    """As kubectl does: `proxy-url` always holds, and the environment's proxy is not for loopback."""
    import urllib3

    if named:
        settings.proxy, settings.no_proxy = named, ""
    elif is_loopback(urlsplit(settings.host).hostname or ""):
        settings.proxy = None
    proxy = urlsplit(settings.proxy or "")
    if proxy.scheme.startswith("socks"):
        if not find_spec("socks"):
            raise InputError(f"the context '{context}' goes through a SOCKS proxy. For that, run: pip install pysocks")
        # kubectl lets the proxy look up the server's name.
        settings.proxy = settings.proxy.replace("socks5://", "socks5h://", 1)
    elif proxy.username:
        login = unquote(f"{proxy.username}:{proxy.password or ''}")
        settings.proxy_headers = urllib3.make_headers(proxy_basic_auth=login)


def _impersonation(user: Json) -> list[tuple[str, str]]:
    extra = user.get("as-user-extra") or {}
    headers = [("Impersonate-User", user.get("as")), ("Impersonate-Uid", user.get("as-uid"))]
    headers += [("Impersonate-Group", group) for group in user.get("as-groups") or ()]
    headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for key in extra for value in extra[key]]
    # HTTP headers are written as Latin-1, and the server reads them as UTF-8.
    return [(name, str(value).encode().decode("latin-1")) for name, value in headers if value]
