"""What every payload is boiled down to."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from lads._values.errors import InputError
from lads._values.incidents import Evidence, Source
from lads._values.objects import Ref, dotted


@dataclass(frozen=True)
class Report:
    """One complaint. `paths` are where the reporter says that the sources are, relative to the repository."""

    namespace: str
    target: Ref | None
    words: str
    evidence: Evidence = field(default_factory=Evidence)
    paths: tuple[Source, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class PassedOver:
    """A complaint that no edit to a namespace's manifests could answer."""

    why: str


Reading = Report | PassedOver


class Shape(BaseModel):
    """The part of a payload that lads reads. Other keys are ignored, and null stands for a missing key, as in Go."""

    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {key: value for key, value in given.items() if value is not None} if isinstance(given, dict) else given


_Shape = TypeVar("_Shape", bound=Shape)


def checked(shape: type[_Shape], document: Any, title: str) -> _Shape:
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        problem = "Input should be a map" if first["type"] == "model_type" else first["msg"]
        raise InputError(f"it looks like {title}, but `{dotted(first['loc'])}` is wrong: {problem}") from None


def refusal(message: str) -> Evidence:
    """A failed apply, in kubectl's form. What runs is then an older version, and its health proves nothing."""
    return Evidence(output=(f"error: {message}",))
