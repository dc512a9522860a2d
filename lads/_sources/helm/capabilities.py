"""What a chart is told that the cluster serves. Left alone, `helm template` knows no kinds and no add-ons."""

import contextlib
import functools
import re
from dataclasses import dataclass

from lads._kube.schemas.catalog import Schemas
from lads._sources.helm.charts import Chart
from lads._sources.tree import is_yaml
from lads._sources.units import Setting
from lads._values.errors import InputError

_API = re.compile(r'"((?:[a-z0-9.-]+)/v\d[a-z0-9]*(?:/[A-Z]\w+)?)"')
_USED = re.compile(
    rb"""^ *(?:apiVersion: *["']?([a-z0-9.-]+)/v|group: *["']?([a-z0-9-]+\.[a-z0-9.-]+))""", re.MULTILINE
)


@dataclass(frozen=True)
class Capabilities:
    """Of what the chart asks for, Kubernetes has `removed` some, and of the `unknown` nothing in the repo tells."""

    served: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()


@functools.lru_cache(maxsize=64)
def capabilities(setting: Setting, chart: Chart, version: str | None) -> Capabilities:
    """An add-on counts as installed if the repo has its CRDs or uses its kinds."""
    lines = (line for text in chart.templates.values() for line in text.split("\n") if "apiversions" in line.lower())
    asked = [_API.findall(line) for line in lines]
    if not asked:
        return Capabilities()
    try:
        kinds = Schemas(version).kinds()
    except InputError:
        kinds = Schemas().kinds()
    builtin = {name for api, kind in kinds for name in (api, f"{api}/{kind}")}
    groups = {"extensions", *(api.partition("/")[0] for api in builtin)}
    names = sorted({name for names in asked for name in names} - builtin)
    custom = [name for name in names if name.partition("/")[0] not in groups]
    used = [name for name in custom if name.partition("/")[0] in _groups_used(setting)]
    return Capabilities(
        (*sorted(name for name in builtin if not re.search(r"/v\d+(alpha|beta)", name)), *used),
        tuple(name for name in names if name not in custom),
        tuple(name for name in custom if name not in used),
    )


@functools.lru_cache(maxsize=4)
def _groups_used(setting: Setting) -> frozenset[str]:
    found: set[str] = set()
    for file in (*setting.all_files, *setting.opened.inline):
        if is_yaml(file) and "templates" not in file.split("/"):
            with contextlib.suppress(InputError):
                data = setting.opened.start_of(file)
                is_crd = b"kind: CustomResourceDefinition" in data
                found |= {(api or group).decode() for api, group in _USED.findall(data) if api or is_crd}
    return frozenset(found)
