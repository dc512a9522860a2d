"""What a stated value becomes in a given key, if it can go there at all."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

from lads._generate.amounts import BYTE_UNIT, NUMBER, as_text, bytes_of, cores, plain, size
from lads._generate.catalog import Catalog
from lads._generate.keys import Key, Setting
from lads._generate.needs import Need
from lads._generate.reading import Stated
from lads._generate.words import says
from lads._sources.yaml_nodes import unquoted_value
from lads._values.objects import MEBIBYTE

_TEXTS = ("text", "version", "host", "url", "path", "schedule")
_NUMBERS = {"number", "percent", "seconds", "fraction", "cpu", "gpu"}
_EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")


@dataclass(frozen=True)
class Derived:
    """An amount that follows from another key's, once that is settled."""

    source: Key
    times: float = 1
    plus: float = 0


def spelled(key: Key, amount: float) -> Any:
    """The amount as this key takes it."""
    if key.form == "redis":
        return re.sub(r"([KMGT])i$", lambda unit: f"{unit[1].lower()}b", size(math.ceil(amount / MEBIBYTE) * MEBIBYTE))
    if key.form or key.kind == "fraction":
        return (key.form or "{}").format(plain(round(amount, 3 * (key.kind == "fraction"))))
    if key.kind in ("bytes", "cpu"):
        return size(amount) if key.kind == "bytes" else cores(amount)
    if key.kind == "seconds" and re.fullmatch(r"\d+[smh]", str(key.default)):
        return f"{plain(amount)}s"
    return str(plain(amount)) if key.default and isinstance(key.default, str) else plain(amount)


def sided(key: Key, sides: tuple[str, ...]) -> list[Key]:
    """An amount that is called neither a request nor a limit is both, and a GPU always is."""
    if key.style != "resource":
        return [key]
    chosen = sides if sides and key.kind != "gpu" else ("requests", "limits")
    return [key.beside(side, str(key.path[-1])) for side in chosen]


def settings_for(key: Key, need: Need, catalog: Catalog) -> list[Setting]:
    stated = need.stated
    assert stated is not None
    if stated.kind == "pair":
        return _of_pair(key, stated, need)
    if stated.kind == "image":
        return _of_image(key, stated.value, catalog)
    if stated.kind == "grant":
        is_for_rules = key.path[-1] == "rules"
        return [Setting(key.below(str(rule), "item"), rule) for rule in stated.value if is_for_rules]
    if stated.kind == "factor" or need.is_step or (stated.kind == "percent" and key.kind in ("bytes", "cpu")):
        return _of_relation(key, stated, need, catalog)
    if is_for_certificate(key, need):
        return [Setting(key, [{"secretName": stated.value, "hosts": list(need.hosts)}])]
    if key.kind == "list" and stated.kind in (*_TEXTS, "choice"):
        return _of_item(key, stated, catalog)
    value = _value(key, stated, need)
    return [] if value is None else [Setting(each, value) for each in sided(key, need.sides)]


def is_for_certificate(key: Key, need: Need) -> bool:
    is_name = need.stated is not None and need.stated.kind == "text" and says("secret", need.text)
    return key.kind == "list" and key.name.endswith("ingress.tls") and bool(need.hosts) and is_name


def _value(key: Key, stated: Stated, need: Need) -> Any:
    kind, value = stated.kind, stated.value
    if key.kind == "choice":
        return next((each for each in key.choices if str(each).lower() == str(value).lower()), None)
    if kind == "host" and not re.search(
        r"host|domain|url|addr|name|server|registry", key.name.lower().replace("classname", "")
    ):
        return None
    if kind in (*_TEXTS, "choice"):
        is_misplaced = kind == "choice" and bool(key.default or key.path[-1] not in ("type", "kind", "serviceType"))
        return value if key.kind == "text" and not is_misplaced else None
    if kind == "percent" and key.kind == "fraction":
        return spelled(key, value / 100)
    if kind == "percent" and "available" in key.name.lower():
        return f"{plain(value)}%"
    if kind == "number" and key.kind in _NUMBERS:
        is_unnamed = key.kind in ("cpu", "gpu") and not need.own & {key.kind, "thread"}
        is_out_of_range = (key.kind == "fraction" and value > 1) or (key.kind == "number" and value % 1)
        return None if is_unnamed or is_out_of_range else spelled(key, value)
    if kind == "cpu" and key.kind == "number" and "cpu" in key.terms:
        return spelled(key, value)
    if kind == "seconds" and key.kind in ("number", "text"):
        is_time = re.search(r"timeout|interval|period|delay|ttl", key.name, re.IGNORECASE)
        return is_time and (spelled(key, value) if key.kind == "number" else f"{plain(value)}s")
    return spelled(key, value) if kind == key.kind else None


def _of_relation(key: Key, stated: Stated, need: Need, catalog: Catalog) -> list[Setting]:
    if key.kind not in (("number",) if need.is_step else ("number", "bytes", "cpu", "seconds")):
        return []
    times = 1 if need.is_step else stated.value / 100 if stated.kind == "percent" else stated.value
    if len(need.sides) == 2:  # "a limit of twice the request", or twice both?
        return []
    if stated.kind == "percent":
        limits = catalog.matching("resources.limits.memory|*.resources.limits.memory")
        is_of_memory = key.style != "resource" and key.kind == "bytes" and says("of", need.text)
        return [Setting(key, Derived(limits[0], times))] if limits and is_of_memory else []
    return [Setting(each, Derived(each, times, stated.value * need.is_step)) for each in sided(key, need.sides)]


def _of_item(key: Key, stated: Stated, catalog: Catalog) -> list[Setting]:
    name, first = key.name.lower(), catalog.keys.get(f"{key.name}[0]")
    if any(isinstance(each, dict) for each in key.default or ()) or re.search(r"(tolerations|tls|volumes)$", name):
        return []
    if stated.kind == "choice" and not (first and stated.value in first.choices):
        return []
    if stated.kind == "host" and not re.search(r"host|domain", name):
        return []
    # A host name or an access mode takes the place of the chart's example, and anything else is one more.
    if stated.kind in ("host", "choice"):
        return [Setting(key, [stated.value])]
    takes_names = name.endswith("pullsecrets") and not ("image.pull" in name and "global.imageRegistry" in catalog.keys)
    return [Setting(key.below(stated.value, "item"), {"name": stated.value} if takes_names else stated.value)]


def _of_image(key: Key, image: str, catalog: Catalog) -> list[Setting]:
    holder = key.name.rpartition(".")[0]
    tag, registry = (catalog.keys.get(f"{holder}.{name}") for name in ("tag", "registry"))
    if key.kind != "text" or key.path[-1] not in ("repository", "image"):
        return []
    if not tag and ":" not in image:
        return []
    if not tag:
        return [Setting(key, image)]
    repository, version = image.rsplit(":", 1) if ":" in image else (image, tag.read(catalog.values))
    host, _, rest = repository.partition("/")
    if registry and rest and re.search(r"[.:]", host):
        return [Setting(registry, host), Setting(key, rest), Setting(tag, version)]
    return [Setting(key, repository), Setting(tag, version)]


def _of_pair(key: Key, pair: Stated, need: Need) -> list[Setting]:
    name, text = pair.name, pair.value
    if text and is_named(key, name):
        return [Setting(each, _typed(key, text)) for each in sided(key, need.sides)]
    if is_inside(key, name):
        return [Setting(key.below(name.removeprefix(f"{key.name}.")), text)]
    if key.kind == "env" and text:
        return [Setting(key.below(name, "env"), text)]
    if key.path[-1] == "tolerations":
        value, _, effect = text.partition(":")
        effect = effect or next((each for each in _EFFECTS if says(each, need.text)), "")
        test = {"operator": "Equal", "value": value} if value else {"operator": "Exists"}
        item = {"key": name, **test} | ({"effect": effect} if effect else {})
        return [Setting(key.below(name, "item"), item)]
    is_open = key.kind == "map" and not re.search(r"(affinity|context|probe|strategy)$", key.name, re.IGNORECASE)
    return [Setting(key.below(name), text)] if is_open and text else []


def is_named(key: Key, name: str) -> bool:
    return key.kind not in ("map", "list", "env") and (f".{key.name}".endswith(f".{name}") or key.path[-1] == name)


def is_inside(key: Key, name: str) -> bool:
    return key.kind == "map" and name.startswith(f"{key.name}.")


def _typed(key: Key, text: str) -> Any:
    if key.kind == "bytes" and (found := re.fullmatch(rf"({NUMBER})({BYTE_UNIT})", text, re.IGNORECASE)):
        return spelled(key, bytes_of(found[1], found[2]))
    is_text = key.style in ("line", "env") or key.kind == "choice" or (key.kind == "text" and key.default is not None)
    return text if is_text else unquoted_value(text)


def switched(key: Key, on: bool) -> Setting:
    on ^= str(key.path[-1]).startswith("disable")
    if key.form:
        return Setting(key, key.form.split("/")[not on])
    return Setting(key, as_text(on) if key.style == "env" else on)


def moved(setting: Setting, old: str, new: str) -> Setting:
    """The same setting in another part."""
    key, value = setting.key, setting.value
    if not key.name.startswith(f"{old}."):
        return setting
    path = (*new.split("."), *key.path[old.count(".") + 1 :])
    if isinstance(value, Derived):
        value = replace(value, source=moved(Setting(value.source, None), old, new).key)
    return Setting(replace(key, path=path, label=new + key.name.removeprefix(old)), value)
