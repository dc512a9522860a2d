"""Writing OCI images straight into the folder that a Docker registry serves."""

import gzip
import hashlib
import io
import json
import tarfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lads._values.objects import Json

_OCI = "application/vnd.oci.image"
_PATH = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Files:
    """One layer's content. `copies` keep the paths that they have on this machine, and the rest get new ones."""

    copies: Iterable[Path] = ()
    texts: Mapping[str, str] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)
    folders: Mapping[str, int] = field(default_factory=dict)
    trees: Mapping[str, Path] = field(default_factory=dict)
    placed: Mapping[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Layer:
    descriptor: Json
    unpacked_digest: str


class Registry:
    def __init__(self, folder: Path) -> None:
        self._root = folder / "docker" / "registry" / "v2"

    def layer(self, files: Files) -> Layer:
        archive = _tar(files)
        return Layer(self._store("layer.v1.tar+gzip", gzip.compress(archive, 1, mtime=0)), _digest(archive))

    def image(self, repository: str, tags: str, layers: Sequence[Layer], **settings: object) -> None:
        """`tags` are separated by spaces. `settings` go by their names in the OCI image configuration."""
        rootfs = {"type": "layers", "diff_ids": [layer.unpacked_digest for layer in layers]}
        described = {"architecture": "amd64", "os": "linux", "config": {"Env": [_PATH], **settings}, "rootfs": rootfs}
        config = self._store("config.v1+json", json.dumps(described).encode())
        parts = [layer.descriptor for layer in layers]
        listing = {"schemaVersion": 2, "mediaType": f"{_OCI}.manifest.v1+json", "config": config, "layers": parts}
        manifest = self._store("manifest.v1+json", json.dumps(listing).encode())["digest"]

        links = {f"_layers/{part['digest']}": part["digest"] for part in (config, *parts)}
        links[f"_manifests/revisions/{manifest}"] = manifest
        links |= {f"_manifests/tags/{tag}/current": manifest for tag in tags.split()}
        for place, digest in links.items():
            self._write(f"repositories/{repository}/{place.replace(':', '/')}/link", digest.encode())

    def _store(self, media_type: str, content: bytes) -> Json:
        digest = _digest(content)
        hexadecimal = digest.removeprefix("sha256:")
        self._write(f"blobs/sha256/{hexadecimal[:2]}/{hexadecimal}/data", content)
        return {"mediaType": f"{_OCI}.{media_type}", "digest": digest, "size": len(content)}

    def _write(self, place: str, content: bytes) -> None:
        path = self._root / place
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def _tar(files: Files) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:

        def add(name: object, kind: bytes, mode: int, content: bytes = b"", target: str = "") -> None:
            entry = tarfile.TarInfo(str(name).lstrip("/"))
            entry.type, entry.mode, entry.size, entry.linkname = kind, mode, len(content), target
            archive.addfile(entry, io.BytesIO(content))

        for name, mode in files.folders.items():
            add(name, tarfile.DIRTYPE, mode)
        sources = {path: path for path in files.copies} | {Path(name): path for name, path in files.placed.items()}
        for name, tree in files.trees.items():
            sources |= {name / path.relative_to(tree): path for path in tree.rglob("*") if path.is_file()}
        for place, path in sorted(sources.items()):
            add(place, tarfile.REGTYPE, path.stat().st_mode & 0o755, path.read_bytes())
        for name, text in files.texts.items():
            add(name, tarfile.REGTYPE, 0o755 if text.startswith("#!") else 0o644, text.encode())
        for name, target in files.links.items():
            add(name, tarfile.SYMTYPE, 0o777, target=target)
    return buffer.getvalue()
