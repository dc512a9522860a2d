"""Secrets, ConfigMaps, certificates and claims. No message here quotes a value."""

import re

from lads._verify.validation.names import DATA_KEY
from lads._verify.validation.part import Part, Rule, Violations, require

_BASE64 = re.compile(r"[A-Za-z0-9+/]*={0,2}")
_KEYS_OF_TYPE = {
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
}


def _base64(part: Part, cure: str) -> Violations:
    text = part.text().replace("\n", "").replace("\r", "")
    if len(text) % 4 or not _BASE64.fullmatch(text):
        yield part.violation("bad-base64", f"is not base64: {cure}")


def _encoded(data: Part, plain: str) -> Violations:
    yield from DATA_KEY.check_keys(data)
    for key in data.map():
        yield from _base64(data.at(key), f"encode it, or move it to {plain}")


def _secret(secret: Part) -> Violations:
    yield from _encoded(secret.at("data"), "stringData")
    yield from DATA_KEY.check_keys(secret.at("stringData"))
    for key in _KEYS_OF_TYPE.get(secret.text("type"), ()):
        if key not in secret.map("data") | secret.map("stringData"):
            yield from require(secret, "data", key, why=f"for the type {secret.text('type')}")


def _config_map(config_map: Part) -> Violations:
    yield from DATA_KEY.check_keys(config_map.at("data"))
    yield from _encoded(config_map.at("binaryData"), "data")


def _claim(spec: Part) -> Violations:
    yield from require(spec, "accessModes")
    yield from require(spec, "resources", "requests", "storage")


RULES: dict[str, Rule] = {
    "ConfigMap": _config_map,
    "PersistentVolumeClaimSpec": _claim,
    "Secret": _secret,
    "WebhookClientConfig": lambda client: _base64(client.at("caBundle"), "encode the certificate"),
}
