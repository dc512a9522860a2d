"""A live suite's folder: app.yaml, helpers.sh and faults.yaml."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lads._sources.text import decode
from lads._sources.yaml_documents import load_documents
from lads._values.errors import InputError

FAULTS = "faults.yaml"


class Case(BaseModel):
    """`target` is the name of a Deployment, and the `app` label of its pods."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    group: str
    target: str = Field(pattern=r"^[a-z0-9][a-z0-9-]*$")
    expect: Literal["fix", "abstain", "healthy"] = "fix"
    causes: tuple[str, ...] = ()
    inject: str = ""
    network: Literal["loss", "delay"] | None = None
    check: str = "true"


class _Faults(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1]
    cases: list[Case] = Field(min_length=1)


def read_text(file: Path) -> str:
    try:
        return decode(file.read_bytes(), str(file)).replace("\r\n", "\n")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error


def read_cases(folder: Path) -> list[Case]:
    file = folder / FAULTS
    try:
        return _Faults.model_validate(next(iter(load_documents(read_text(file), str(file))), None)).cases
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise InputError(f"{file}: {'.'.join(map(str, first['loc'])) or 'the file'}: {first['msg']}") from None
