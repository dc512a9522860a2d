"""Field names alone, for a few kinds that are met where no schema can be had."""

import functools
from pathlib import Path

import yaml

from lads._values.paths import Json


@functools.cache
def outlines() -> dict[tuple[str, str], Json]:
    """The JSON Schema of each one's `spec`, by (apiVersion, kind)."""
    table = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.CSafeLoader)
    return {(version, kind): _schema(names) for version, kinds in table.items() for kind, names in kinds.items()}


def _schema(names: Json | None) -> Json:
    if names is None:
        return {}
    members = {"properties": {name: _schema(below) for name, below in names.items()}, "additionalProperties": False}
    return members | {"items": members}
