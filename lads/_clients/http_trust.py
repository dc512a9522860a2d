"""Which certificates to trust, and which hosts are this machine."""

import ipaddress
import ssl
from pathlib import Path

import httpx

from lads._values.errors import InputError


def trust(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else httpx.create_ssl_context()
    except OSError as error:
        raise InputError(f"cannot read certificates from {ca_file or 'SSL_CERT_FILE'}: {error.strerror}") from error


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
