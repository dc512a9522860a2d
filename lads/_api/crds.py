"""CustomResourceDefinitions, from files and from a cluster, for the schema check."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from lads._clients.cluster import ApiRefusal, Cluster
from lads._kube.schemas.catalog import Schemas
from lads._sources.text import decode
from lads._sources.tree import is_yaml
from lads._sources.workspace import Workspace
from lads._sources.yaml_documents import load_documents
from lads._values.errors import InputError
from lads._values.objects import Resource
from lads._values.paths import lookup

_KIND = "CustomResourceDefinition"


def crds_in(paths: Iterable[Path]) -> list[Resource]:
    """Each path is a file or a folder, and must hold at least one."""
    crds = []
    for path in paths:
        if not path.exists():
            raise InputError(f"--crds {path}: no such file or folder")
        files = (
            sorted(each for each in path.rglob("*") if each.is_file() and is_yaml(each.name))
            if path.is_dir()
            else [path]
        )
        documents = (each for file in files for each in load_documents(decode(file.read_bytes(), str(file)), str(file)))
        bodies = (body for each in documents for body in lookup(each, ("items",)) or [each])
        found = [Resource.of(body) for body in bodies if lookup(body, ("kind",)) == _KIND]
        if not found:
            raise InputError(f"--crds {path}: there is no {_KIND} in it")
        crds += found
    return crds


def crds_beside(workspace: Workspace, schemas: Schemas) -> list[Resource]:
    """Those that the sources need and lack, from elsewhere in the repository."""
    return workspace.definitions_of(schemas.with_crds(workspace.objects).undefined(workspace.objects))


def crds_on(cluster: Cluster, objects: Sequence[Resource]) -> list[Resource]:
    """Those of the objects' own kinds. Without the right to list them there are none, and the check says so."""
    schemas = Schemas()
    custom = {item.kind for item in objects if not schemas.knows(item.api_version, item.kind)}
    with contextlib.suppress(ApiRefusal):
        served = cluster.list("apiextensions.k8s.io/v1", _KIND) if custom else ()
        return [Resource.of(body) for body in served if lookup(body, ("spec", "names", "kind")) in custom]
    return []
