"""The data folders that ship with lads."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent.parent


def bundled(folder: Literal["benchmarks", "knowledge", "shots", "validators"]) -> Path:
    """A wheel holds them inside the package; a checkout holds them beside it, and those are the ones being edited."""
    packaged = _PACKAGE / "_data" / folder
    return packaged if packaged.is_dir() else _PACKAGE.parent / folder
