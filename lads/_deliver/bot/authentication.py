"""Who may call the bot. Each function returns why a request is refused, or nothing."""

import base64
import hmac
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

from lads._clients.network import is_loopback

# Flux, Grafana, and senders that sign as GitHub does.
_SIGNATURES = ("x-signature", "x-grafana-alerting-signature", "x-hub-signature-256")
_TIMESTAMP = "x-grafana-alerting-timestamp"
_FRESH_SECONDS = 300


def is_signed(headers: Mapping[str, str]) -> bool:
    return any(name in headers for name in _SIGNATURES)


def refuse_stranger(headers: Mapping[str, str]) -> str:
    """With no secret, a web page must not reach the bot through a browser on the same machine."""
    try:
        host = urlsplit(f"//{headers.get('host', '')}").hostname or ""
    except ValueError:
        host = ""
    if not is_loopback(host) or "origin" in headers:
        return "with no LADS_WEBHOOK_SECRET, only a program on this machine that calls localhost is served"
    return ""


def refuse_token(headers: Mapping[str, str], secret: str) -> str:
    """A bearer token, or the password of basic authentication, under any user name."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    given = value.strip().encode("latin-1")
    if scheme.lower() not in ("bearer", "basic"):
        return "the request has no credentials: send `Authorization: Bearer SECRET`, or sign a webhook with HMAC-SHA256"
    try:
        given = base64.b64decode(given).partition(b":")[2] if scheme.lower() == "basic" else given
    except ValueError:
        return "the basic credentials are not base64"
    return "" if _are_equal(given, secret.encode()) else "the token or password is wrong"


def refuse_signature(headers: Mapping[str, str], body: bytes, secret: str) -> str:
    name = next(name for name in _SIGNATURES if name in headers)
    stamp = headers.get(_TIMESTAMP)
    if stamp is not None and not (
        stamp.isdecimal() and len(stamp) < 12 and abs(time.time() - int(stamp)) <= _FRESH_SECONDS
    ):
        return f"the signature's timestamp is not within {_FRESH_SECONDS} s of now"
    expected = hmac.digest(secret.encode(), (f"{stamp}:".encode() if stamp else b"") + body, "sha256").hex()
    given = headers[name].strip().lower().removeprefix("sha256=")
    return "" if _are_equal(given.encode(), expected.encode()) else f"the signature in {name} does not match the body"


def _are_equal(one: bytes, other: bytes) -> bool:
    """Digests are compared, so that the time taken does not tell the secret's length either."""
    return hmac.compare_digest(hmac.digest(b"", one, "sha256"), hmac.digest(b"", other, "sha256"))
