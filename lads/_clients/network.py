"""Addresses, ports and TLS certificates."""

import re
import socket
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from lads._values.errors import InputError

_CREDENTIALS = re.compile(r"(https?://)[^/\s]*@|(://[^/\s:@]*):[^/\s]*(?=@)")


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub(r"\1\2", text)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def trust(ca_file: Path | None) -> ssl.SSLContext:
    import httpx

    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else httpx.create_ssl_context()
    except OSError as error:
        raise InputError(f"cannot read certificates from {ca_file or 'SSL_CERT_FILE'}: {error.strerror}") from error


@dataclass(frozen=True)
class Certificates:
    """In PEM. The authority's own key is not kept."""

    authority: str
    certificate: str
    key: str


def issue(name: str, hosts: Sequence[str] = ()) -> Certificates:
    """A new authority, and one certificate from it that serves a client, or a server on `hosts` and on loopback."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    now = datetime.now(UTC)
    signer, key = (rsa.generate_private_key(65537, 2048) for _ in range(2))
    issuer, subject = (x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, each)]) for each in ("lads CA", name))

    def signed(owner: x509.Name, public: rsa.RSAPublicKey, *extensions: x509.ExtensionType) -> str:
        builder = x509.CertificateBuilder(issuer, owner, public, x509.random_serial_number())
        builder = builder.not_valid_before(now - timedelta(days=1)).not_valid_after(now + timedelta(days=365))
        for each in (*extensions, x509.SubjectKeyIdentifier.from_public_key(public)):
            builder = builder.add_extension(each, critical=isinstance(each, x509.BasicConstraints | x509.KeyUsage))
        return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()

    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1")), *map(x509.DNSName, hosts)])
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Certificates(
        signed(issuer, signer.public_key(), x509.BasicConstraints(ca=True, path_length=0), signs_certificates),
        signed(
            subject, key.public_key(), names, x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
        ),
        pem.decode(),
    )
