"""What lads knows of Redis, Dask and Ray beyond what a chart says. It is data, in knowledge/intents/."""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lads._clients.cache import bundled
from lads._generate.keys import Key
from lads._generate.words import read_data
from lads._values.objects import Json, Resource, leaves

SYSTEMS = ("redis", "dask", "ray")


@dataclass(frozen=True)
class Practice:
    """A known way to reach an end. An intent may overrule what it would `prefer`, and contradicts what it must `set`.

    It can be followed if the chart has one of the keys that it `needs`. `expect` are patterns that some line of the
    rendering must match, and `forbid` patterns that none may.
    """

    name: str
    called: Sequence[str] = ()
    """Its common names. A clause that has every word of one asks for it."""
    about: str = ""
    """With this, the model may choose it for other words."""
    when: str = ""
    """For one that is implied: a pattern on `key=value`."""
    set: Json = field(default_factory=dict)
    prefer: Json = field(default_factory=dict)
    needs: Sequence[str] = ()
    expect: Sequence[str] = ()
    forbid: Sequence[str] = ()
    equalize: bool = False
    """Whether each request is to equal its limit."""


@dataclass(frozen=True)
class Order:
    """Keys whose amounts ascend. One that must move goes to `ratio` times its neighbour."""

    keys: Sequence[str]
    why: str
    ratio: float = 1
    strict: bool = False
    most: float = math.inf
    start: Any = None
    """If given, keys that are unset are filled in too, from this where there is nothing else to go by."""


@dataclass(frozen=True)
class System:
    name: str = ""
    main: Sequence[str] = ()
    aliases: Json = field(default_factory=dict)
    together: Json = field(default_factory=dict)
    cues: Json = field(default_factory=dict)
    settings: Sequence[Json] = ()
    practices: Sequence[Practice] = ()
    implies: Sequence[Practice] = ()
    orders: Sequence[Order] = ()
    load: Json = field(default_factory=dict)

    def extra_keys(self, keys: Sequence[Key]) -> Iterator[Key]:
        """The system's own settings, each inside the first key of this chart that can hold it."""
        by_name = {key.name: key for key in keys}
        for group in self.settings:
            holder = next((by_name[name] for name in group["inside"] if name in by_name), None)
            for label, entry in group["keys"].items() if holder else ():
                yield Key(
                    (*holder.path, entry.get("as", label.rpartition(".")[2])) if holder else (),
                    entry.get("kind", "choice"),
                    entry.get("default"),
                    entry["about"],
                    tuple(entry.get("choices", ())),
                    group["style"],
                    label,
                    entry.get("cues", ""),
                    entry.get("form", ""),
                )


@functools.cache
def system_named(name: str) -> System:
    """Its own practices come before those that hold for any chart. With no name there are only those."""
    folder = bundled("knowledge") / "intents"
    general, data = read_data(folder / "general.yaml"), read_data(folder / f"{name}.yaml") if name else {}
    own = {each["name"]: each for each in data.get("practices", ())}
    shared = {each["name"]: each for each in general["practices"]}
    practices = [_wording(shared.get(title, {})) | each for title, each in own.items()]
    practices += [each for title, each in shared.items() if title not in own]
    return System(
        name,
        **{part: data[part] for part in ("main", "aliases", "together", "cues", "settings", "load") if part in data},
        practices=[Practice(**each) for each in practices],
        implies=[Practice(**each) for each in data.get("implies", ())],
        orders=[Order(**each) for each in data.get("orders", ())],
    )


def _wording(practice: Json) -> Json:
    return {field: practice[field] for field in ("called", "about") if field in practice}


def system_running(objects: Sequence[Resource]) -> str:
    """The system that most of the images belong to. A chart that only brings a Redis along is not Redis."""
    images = [str(value) for item in objects for path, value in leaves(item.body) if path[-1:] == ("image",)]
    programs = [re.split(r"[-:@]", image.rpartition("/")[2])[0] for image in images]
    return next((name for name in SYSTEMS if 2 * programs.count(name) > len(programs)), "")
