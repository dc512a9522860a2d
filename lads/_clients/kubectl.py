"""kubectl, tied to one context: for the benchmark's judge, which must meet a cluster as a person would."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lads._clients.cache import Cache
from lads._clients.cluster import Cluster
from lads._clients.programs import program
from lads._values.errors import ServiceError

_SECONDS = 120


@dataclass(frozen=True)
class Ended:
    ok: bool
    output: str
    errors: str
    was_stopped: bool


@dataclass(frozen=True)
class Kubectl:
    """`kubeconfig` holds `context` and no other, so that a script which names none cannot reach the wrong cluster."""

    program: Path
    context: str
    kubeconfig: Path

    def run(self, *arguments: str, given: str = "") -> Ended:
        """A kubectl that hangs or is killed has given no answer, and must not pass for one that said no."""
        ended = _run([str(self.program), *arguments], self._environment({}), given, _SECONDS)
        if ended.was_stopped:
            raise ServiceError(f"kubectl {arguments[0]} was stopped before the cluster '{self.context}' answered")
        return ended

    def require(self, *arguments: str, given: str = "") -> str:
        ended = self.run(*arguments, given=given)
        if not ended.ok:
            raise ServiceError(f"kubectl failed on the cluster '{self.context}': {ended.errors.strip()[-400:]}")
        return ended.output

    def script(self, text: str, variables: Mapping[str, str], seconds: float) -> Ended:
        """A Bash script, which stops at its first failure."""
        with tempfile.TemporaryDirectory(prefix="lads-check-") as folder:
            Path(folder, "check.sh").write_text(text, encoding="utf-8")
            argv = ["bash", "-eo", "pipefail", f"{folder}/check.sh"]
            return _run(argv, self._environment(variables), "", seconds)

    def _environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if not name.startswith("LADS_")}
        path = os.pathsep.join((kept.get("PATH", os.defpath), str(self.program.parent)))
        return {**kept, **variables, "PATH": path, "KUBECONFIG": str(self.kubeconfig)}


@contextlib.contextmanager
def kubectl_for(cache: Cache, context: str, kubeconfig: Path | None) -> Iterator[Kubectl]:
    Cluster.connect(context, kubeconfig, writable=False)  # for its messages about a wrong context or a dead cluster
    found = program(cache, "kubectl", "kubernetes-client >=1.30,<2")
    argv = [str(found), "config", "view", "--minify", "--flatten", f"--context={context}"]
    view = _run(argv, {**os.environ, **({"KUBECONFIG": str(kubeconfig)} if kubeconfig else {})}, "", _SECONDS)
    if not view.ok:
        raise ServiceError(f"kubectl cannot read the context '{context}': {view.errors.strip()[-400:]}")
    with tempfile.TemporaryDirectory(prefix="lads-judge-") as folder:
        Path(folder, "kubeconfig").write_text(view.output, encoding="utf-8")
        yield Kubectl(found, context, Path(folder, "kubeconfig"))


def _run(argv: Sequence[str], environment: Mapping[str, str], given: str, seconds: float) -> Ended:
    # Files and not pipes: a child that a script leaves behind would hold a pipe open for ever.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            ended = subprocess.run(
                argv, input=given.encode(), stdout=output, stderr=errors, env=environment, timeout=seconds
            )
        except subprocess.TimeoutExpired:
            return Ended(False, "", f"it did not finish in {seconds:g} seconds", was_stopped=True)
        except OSError as error:
            raise ServiceError(f"cannot run {argv[0]}: {error.strerror}") from error
        output.seek(0)
        errors.seek(0)
        printed, complained = (stream.read().decode(errors="replace") for stream in (output, errors))
    return Ended(not ended.returncode, printed, complained, was_stopped=ended.returncode < 0)
