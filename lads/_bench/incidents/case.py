"""One case on disk: its label, and private copies of its files."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from lads._sources.text import decode
from lads._values.errors import InputError

FORMAT = 1


class Chart(BaseModel):
    model_config = ConfigDict(frozen=True)

    chart: str
    values: tuple[str, ...] = ()
    release: str = "release"


class Label(BaseModel):
    """case.json, as benchmarks/README.md describes it."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    set: int | None = None
    group: str = "ungrouped"
    expect: Literal["fix", "abstain", "healthy"]
    namespace: str = Field(pattern=r"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$")
    manifests: tuple[str | Chart, ...] = ("repo",)
    may_change: tuple[str, ...] = ()
    untouched: tuple[str | Chart, ...] = ()
    timeout: float = Field(45, gt=0)
    hold: float = Field(8, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _as_people_type_it(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        label = {key.strip().lower().replace("-", "_"): value for key, value in given.items() if value is not None}
        if str(label.get("schema", FORMAT)) != str(FORMAT):
            raise ValueError(f"it is in format {label['schema']}, and this lads reads {FORMAT}. Upgrade lads")
        words = {key: str(label[key]).strip().lower() for key in ("group", "expect", "namespace") if key in label}
        return label | words


@dataclass(frozen=True)
class Case:
    folder: Path
    label: Label

    @classmethod
    def read(cls, folder: Path) -> Self:
        file = folder / "case.json"
        try:
            label = Label.model_validate(json.loads(decode(file.read_bytes(), str(file))))
        except json.JSONDecodeError as error:
            raise InputError(f"{file}:{error.lineno}: not valid JSON: {error.msg}") from error
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            raise InputError(": ".join(map(str, (file, *first["loc"][:1], first["msg"])))) from None
        needed = ("incident.json", "repo", *(["fixed"] if label.expect == "fix" else []))
        if missing := [name for name in needed if not (folder / name).exists()]:
            raise InputError(f"the case {folder} has no {missing[0]}")
        return cls(folder, label)

    def text(self, name: str) -> str | None:
        file = self.folder / name
        return decode(file.read_bytes(), str(file)) if file.is_file() else None

    def files(self, overlay: str | None = None) -> dict[str, bytes]:
        """`repo/`, with the files of another folder laid over it."""
        laid = files_under(self.folder / overlay) if overlay else {}
        return {f"repo/{name}": data for name, data in (files_under(self.folder / "repo") | laid).items()}

    @contextlib.contextmanager
    def copy(self) -> Iterator[Path]:
        """All that the agent may see, in a folder whose name gives nothing away."""
        with tempfile.TemporaryDirectory(prefix="lads-case-") as scratch:
            write_files(Path(scratch), self.files())
            shutil.copyfile(self.folder / "incident.json", Path(scratch, "incident.json"))
            yield Path(scratch)


def files_under(folder: Path) -> dict[str, bytes]:
    found = sorted(file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
