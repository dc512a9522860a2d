"""Helm: rendering a chart with no cluster, and pulling one from a repository."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from lads._clients.cache import Cache
from lads._clients.programs import program
from lads._clients.renderers import Output, render_copy, run
from lads._values.errors import ServiceError


def template(
    cache: Cache,
    chart: Mapping[str, bytes],
    values: Sequence[bytes],
    release: str,
    namespace: str,
    kubernetes_version: str | None = None,
    api_versions: Sequence[str] = (),
    integers: Mapping[str, int] | None = None,
) -> Output:
    """A number in a values file reaches the templates as a float, and one of `integers` as `--set` types it."""
    values_files = {f"values-{index}.yaml": data for index, data in enumerate(values)}
    arguments = ["template", "--skip-tests", f"--namespace={namespace}", *(f"--values={f}" for f in values_files)]
    arguments += [f"--api-versions={name}" for name in api_versions]
    arguments += [f"--set={key}={number}" for key, number in (integers or {}).items()]
    if kubernetes_version:
        arguments.append(f"--kube-version={kubernetes_version}")
    files = {f"chart/{name}": data for name, data in chart.items()} | values_files
    return render_copy(_helm(cache), [*arguments, "--", release, "./chart"], files)


def pull(cache: Cache, repository: str, chart: str, version: str) -> bytes:
    """The chart's archive. This runs in the user's environment, so that Helm finds its own credentials."""
    if cache.offline:
        raise ServiceError(f"--offline forbids pulling the chart {chart}")
    helm = _helm(cache)
    with tempfile.TemporaryDirectory(prefix="lads-pull-") as scratch:
        environment = {**os.environ, "HELM_NO_PLUGINS": "1", "HELM_PLUGINS": f"{scratch}/none"}
        if repository.startswith("oci://"):
            source = ["--", f"{repository.rstrip('/')}/{chart}"]
        else:
            source = [f"--repo={repository}", "--", chart]
        output = run(helm, ["pull", f"--version={version}", *source], Path(scratch), environment)
        for archive in Path(scratch).glob("*.tgz"):
            return archive.read_bytes()
    raise ServiceError(f"helm could not pull the chart {chart} from {repository}: {output.complaint}")


def _helm(cache: Cache) -> Path:
    return program(cache, "helm", "kubernetes-helm >=3.14,<5")
