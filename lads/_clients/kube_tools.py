"""Kubernetes' command-line tools: Helm, Kustomize, kubeconform and kubectl."""

import contextlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lads._clients.cache import Cache
from lads._clients.cluster import Cluster
from lads._clients.programs import TimedOutError, environment_without, program, run_program
from lads._values.errors import ServiceError
from lads._values.objects import Json

_SECONDS, _KUBECTL_SECONDS = 60, 120
_MAX_OUTPUT_BYTES = 64_000_000
_HELM = "kubernetes-helm >=3.14,<5"
_NOT_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")  # kubeconform reads JSON with a YAML parser
_SCHEMA_FILE = "./{{.Group}}_{{.ResourceKind}}_{{.ResourceAPIVersion}}.json"


@dataclass(frozen=True)
class Output:
    """What was rendered or, if the program refused the files, its `complaint`."""

    text: str = ""
    complaint: str = ""


def helm_template(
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
    return _render(program(cache, "helm", _HELM), [*arguments, "--", release, "./chart"], files)


def helm_pull(cache: Cache, repository: str, chart: str, version: str) -> bytes:
    """The chart's archive. This runs in the user's environment, so that Helm finds its own credentials."""
    if cache.offline:
        raise ServiceError(f"--offline forbids pulling the chart {chart}")
    is_oci = repository.startswith("oci://")
    source = ["--", f"{repository.rstrip('/')}/{chart}"] if is_oci else [f"--repo={repository}", "--", chart]
    helm = program(cache, "helm", _HELM)
    with tempfile.TemporaryDirectory(prefix="lads-pull-") as scratch:
        output = _output(helm, ["pull", f"--version={version}", *source], Path(scratch), os.environ, Path(scratch))
        for archive in Path(scratch).glob("*.tgz"):
            return archive.read_bytes()
    raise ServiceError(f"helm could not pull the chart {chart} from {repository}: {output.complaint}")


def kustomize_build(cache: Cache, files: Mapping[str, bytes], folder: str, files_above: bool) -> Output:
    """Plugins and Helm inflation stay off. `files_above` lets it read files outside its own folder, as Flux does."""
    restrictor = "LoadRestrictionsNone" if files_above else "LoadRestrictionsRootOnly"
    arguments = ["build", f"--load-restrictor={restrictor}", f"./{folder}"]
    return _render(program(cache, "kustomize", "kustomize >=5,<6"), arguments, files)


def _render(tool: Path, arguments: Sequence[str], files: Mapping[str, bytes]) -> Output:
    """On a temporary copy. With no PATH and no home folder, the tool finds no Git, plugins, credentials or cluster."""
    try:
        with tempfile.TemporaryDirectory(prefix="lads-render-") as scratch, tool.open("rb") as binary:
            home = Path(scratch).resolve()
            copy = home / "files"
            for name, data in files.items():
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                (copy / name).write_bytes(data)
            # A version manager's shim is a script, which needs its own environment to find the real program.
            env = dict(os.environ) if binary.read(2) == b"#!" else {"HOME": str(home), "PATH": str(home / "none")}
            output = _output(tool, arguments, copy, env | {"KUBECONFIG": os.devnull}, home)
            complaint = output.complaint.replace(f"{copy}/", "").replace(str(copy), ".").replace(str(home), ".")
            return Output(output.text, complaint)
    except OSError as error:
        raise ServiceError(f"cannot make a temporary copy for {tool.name}: {error.strerror}") from error


def _output(tool: Path, arguments: Sequence[str], folder: Path, env: Mapping[str, str], home: Path) -> Output:
    env = {**env, "HELM_NO_PLUGINS": "1", "HELM_PLUGINS": str(home / "none")}
    with tempfile.TemporaryFile() as sink:
        done = run_program([tool.absolute(), *arguments], _SECONDS, cwd=folder, env=env, stdout=sink)
        sink.seek(0)
        text = sink.read(_MAX_OUTPUT_BYTES + 1)
    if done.returncode < 0:
        raise ServiceError(f"{tool.name} was killed by signal {-done.returncode}")
    if done.returncode:
        # The error itself, without the warnings before it and the advice on flags after it.
        error = done.stderr.decode(errors="replace").split("Error: ", 1)[-1].partition("Use --debug")[0]
        return Output(complaint=" ".join(error.split()) or f"{tool.name} failed")
    if len(text) > _MAX_OUTPUT_BYTES:
        return Output(complaint=f"the output is over {_MAX_OUTPUT_BYTES // 1_000_000} MB, which is the limit")
    return Output(text.decode(errors="replace"))


def find_kubeconform() -> Path | None:
    found = shutil.which("kubeconform")
    return Path(found).absolute() if found else None


def run_kubeconform(
    program: Path, cache: Cache, bodies: Sequence[Json], schemas: Mapping[tuple[str, str], Json]
) -> list[tuple[str, ...]]:
    """Its complaints about each body, in order. `schemas` is by (apiVersion, kind), and it downloads no other."""
    # The objects go through a pipe, so that no Secret touches the disk.
    documents = "\n---\n".join(json.dumps(body, default=str, ensure_ascii=False) for body in bodies)
    documents = _NOT_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", documents)
    argv = [str(program), "-strict", "-verbose", "-n", "1", "-output", "json", "-schema-location", _SCHEMA_FILE, "-"]
    try:
        with tempfile.TemporaryDirectory(dir=cache.folder("scratch")) as folder:
            for (api_version, kind), schema in schemas.items():
                parts = api_version.split("/")
                Path(folder, f"{parts[0]}_{kind.lower()}_{parts[-1]}.json").write_text(json.dumps(schema))
            done = run_program(argv, _SECONDS, documents.encode(errors="replace"), cwd=folder)
    except OSError as error:
        raise ServiceError(f"cannot write the schemas for kubeconform: {error.strerror}") from error
    return read_report(done.stdout, len(bodies))


def read_report(report: bytes, expected: int) -> list[tuple[str, ...]]:
    """The exit code says little: it is 0 when nothing was looked at, and 1 for a bad flag."""
    try:
        entries = json.loads(report)["resources"]
        judged = [entry for entry in entries if entry["status"] in ("statusValid", "statusInvalid")]
        complaints = [_complaints(entry) for entry in judged]
    except (ValueError, KeyError, TypeError) as error:
        raise ServiceError("kubeconform printed no report that can be read") from error
    if len(judged) != expected or len(entries) != expected:
        raise ServiceError(f"kubeconform judged {len(judged)} of {expected} objects")
    return complaints


def _complaints(entry: Json) -> tuple[str, ...]:
    if entry["status"] == "statusValid":
        return ()
    return tuple(f"{error['path']}: {error['msg']}" for error in entry.get("validationErrors") or ()) or (entry["msg"],)


@dataclass(frozen=True)
class KubectlResult:
    ok: bool
    output: str
    errors: str
    was_stopped: bool


@dataclass(frozen=True)
class Kubectl:
    """For the benchmark's judge, which must meet a cluster as a person would.

    `kubeconfig` holds `context` and no other, so that a script which names none cannot reach the wrong cluster.
    """

    program: Path
    context: str
    kubeconfig: Path

    def run(self, *arguments: str, given: str = "") -> KubectlResult:
        """A kubectl that hangs or is killed has given no answer, and must not pass for one that said no."""
        ended = self._run([str(self.program), *arguments], {}, _KUBECTL_SECONDS, given)
        if ended.was_stopped:
            raise ServiceError(f"kubectl {arguments[0]} was stopped before the cluster '{self.context}' answered")
        return ended

    def require(self, *arguments: str, given: str = "") -> str:
        ended = self.run(*arguments, given=given)
        if not ended.ok:
            raise ServiceError(f"kubectl failed on the cluster '{self.context}': {ended.errors.strip()[-400:]}")
        return ended.output

    def script(self, text: str, variables: Mapping[str, str], seconds: float) -> KubectlResult:
        """A Bash script, which stops at its first failure."""
        with tempfile.TemporaryDirectory(prefix="lads-check-") as folder:
            Path(folder, "check.sh").write_text(text, encoding="utf-8")
            return self._run(["bash", "-eo", "pipefail", f"{folder}/check.sh"], variables, seconds)

    def _run(self, argv: Sequence[str], variables: Mapping[str, str], seconds: float, given: str = "") -> KubectlResult:
        path = os.pathsep.join((*os.get_exec_path(), str(self.program.parent)))
        env = {**environment_without("LADS_"), **variables, "PATH": path, "KUBECONFIG": str(self.kubeconfig)}
        # Files and not pipes: a child that a script leaves behind would hold a pipe open for ever.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            try:
                code = run_program(argv, seconds, given.encode(), env=env, stdout=output, stderr=errors).returncode
            except TimedOutError:
                return KubectlResult(False, "", f"it did not finish in {seconds:g} seconds", was_stopped=True)
            output.seek(0)
            errors.seek(0)
            printed, complained = (stream.read().decode(errors="replace") for stream in (output, errors))
        return KubectlResult(not code, printed, complained, was_stopped=code < 0)


@contextlib.contextmanager
def kubectl_for(cache: Cache, context: str, kubeconfig: Path | None) -> Iterator[Kubectl]:
    Cluster.connect(context, kubeconfig, writable=False)  # for its messages about a wrong context or a dead cluster
    found = program(cache, "kubectl", "kubernetes-client >=1.30,<2")
    argv = [str(found), "config", "view", "--minify", "--flatten", f"--context={context}"]
    env = os.environ | ({"KUBECONFIG": str(kubeconfig)} if kubeconfig else {})
    view = run_program(argv, _KUBECTL_SECONDS, env=env)
    if view.returncode:
        said = view.stderr.decode(errors="replace").strip()[-400:]
        raise ServiceError(f"kubectl cannot read the context '{context}': {said}")
    with tempfile.TemporaryDirectory(prefix="lads-judge-") as folder:
        Path(folder, "kubeconfig").write_bytes(view.stdout)
        yield Kubectl(found, context, Path(folder, "kubeconfig"))
