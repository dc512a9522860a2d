"""One run of a chart, with whatever it makes at random held still."""

import functools
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lads._clients import helm
from lads._clients.renderers import Output
from lads._sources.helm.capabilities import capabilities
from lads._sources.helm.charts import Chart, merged
from lads._sources.manifests import objects_in
from lads._sources.steps import with_value
from lads._sources.units import Setting
from lads._sources.yaml_documents import plain_documents
from lads._values.objects import Resource
from lads._values.paths import ABSENT, FieldPath, Json, differences, lookup

_SOURCE = re.compile(r"^# Source: [^/]+/(.+)", re.MULTILINE)


@dataclass(frozen=True)
class Rendered:
    """`templates` has the template of each object."""

    objects: tuple[Resource, ...] = ()
    templates: tuple[str, ...] = ()
    complaint: str = ""
    doubt: str = ""


@dataclass(frozen=True)
class Install:
    """A chart with the values of one release. `own` is the layer that edits go to, between `below` and `above`.

    With `owns_defaults` there is no values file, and `own` stands for the chart's values.yaml. `set_keys` are
    given with `--set`, and `api_versions` are served besides those that lads knows of.
    """

    setting: Setting
    chart: Chart
    release: str
    namespace: str
    own: Json
    below: Sequence[Json] = ()
    above: Sequence[Json] = ()
    owns_defaults: bool = False
    set_keys: tuple[FieldPath, ...] = ()
    kubernetes_version: str | None = None
    api_versions: tuple[str, ...] = ()

    @property
    def inherited(self) -> Json:
        """The values that hold without the release's own."""
        defaults = self.chart.inherited_defaults if self.owns_defaults else self.chart.defaults
        return functools.reduce(merged, self.below, defaults)

    @property
    def values(self) -> Json:
        return functools.reduce(merged, self.above, merged(self.inherited, self.own))

    def with_own(self, own: Json) -> "Install":
        return replace(self, own=own)

    def render(self) -> Rendered:
        first = self.render_once()
        if not (self.chart.may_be_random and first.objects):
            return first
        second = self.render_once(again=True)
        if len(second.objects) != len(first.objects):
            return first
        return replace(
            first, objects=tuple(map(self._pinned, first.objects, second.objects, range(len(first.objects))))
        )

    def render_once(self, again: bool = False) -> Rendered:
        layers = tuple(json.dumps(layer, ensure_ascii=False) for layer in (*self.below, self.own, *self.above))
        values = functools.reduce(merged, self.above, self.own) if self.set_keys else {}
        integers = tuple((_flag(key), value) for key in self.set_keys if type(value := lookup(values, key)) is int)
        return _rendered(replace(self, own={}, below=(), above=()), layers, integers, again)

    def __hash__(self) -> int:
        return hash((self.chart, self.release, self.namespace))

    def _pinned(self, one: Resource, other: Resource, position: int) -> Resource:
        body = one.body
        for path, value, different in differences(one.body, other.body):
            # What stays the same in a text that is partly random is part of the key, so a change to it still shows.
            lines = zip(str(value).split("\n"), str(different).split("\n"), strict=False)
            steady = tuple(line for line, twin in lines if line == twin)
            who = one.ref if one.ref == other.ref else position
            if value is not ABSENT:
                body = with_value(body, path, self.setting.pinned.setdefault((self.release, who, path, steady), value))
        return Resource.of(body, self.namespace)


@functools.lru_cache(maxsize=256)
def _rendered(install: Install, layers: tuple[str, ...], integers: tuple[tuple[str, int], ...], _: bool) -> Rendered:
    setting, namespace = install.setting, install.namespace
    version = install.kubernetes_version or setting.options.kubernetes_version
    known = capabilities(setting, install.chart, version)
    files, values = install.chart.for_rendering(setting.started, known.removed), [layer.encode() for layer in layers]
    if install.owns_defaults:
        files["values.yaml"] = values.pop(0)

    def run(*more: str) -> Output:
        served = (*known.served, *install.api_versions, *more)
        return helm.template(setting.cache, files, values, install.release, namespace, version, served, dict(integers))

    output, doubt = run(), ""
    if output.complaint and known.unknown and not (hopeful := run(*known.unknown)).complaint:
        output, doubt = hopeful, f"the chart renders only if the cluster serves {' or '.join(known.unknown)}"
    written = [(body, _SOURCE.search(part)) for part, data in plain_documents(output.text) for body in objects_in(data)]
    return Rendered(
        tuple(Resource.of(body, namespace) for body, _ in written),
        tuple(source[1] if source else "" for _, source in written),
        output.complaint,
        doubt,
    )


def _flag(key: FieldPath) -> str:
    words = (f"[{step}]" if isinstance(step, int) else "." + re.sub(r"\W", r"\\\g<0>", step) for step in key)
    return "".join(words).removeprefix(".")
