"""`k8sgpt analyze -o json`, and the Result objects of its operator."""

from collections.abc import Iterator

from pydantic import AliasChoices, Field

from lads._evidence.payloads.reports import PassedOver, Reading, Report, Shape, checked
from lads._kube.names import kind_of
from lads._values.objects import CLUSTER_SCOPED, Json, Ref, Resource


class _Failure(Shape):
    text: str = Field(validation_alias=AliasChoices("Text", "text"))


class _Result(Shape):
    """`details` is a model's prose, and `Sensitive` lists what k8sgpt would hide. Neither is read."""

    kind: str
    name: str
    error: tuple[_Failure, ...] = ()
    parent_object: str = ""


class _Analysis(Shape):
    results: tuple[_Result, ...] = ()
    errors: tuple[str, ...] = ()


class _ResultObject(Shape):
    spec: _Result


def recognises(document: Json) -> bool:
    return {"results", "problems"} <= document.keys() or str(document.get("apiVersion")).startswith("core.k8sgpt.ai/")


def read(document: Json) -> Iterator[Reading]:
    if "results" in document:
        analysis = checked(_Analysis, document, "the output of k8sgpt")
        # k8sgpt's own order changes from run to run.
        yield from map(_read_result, sorted(analysis.results, key=lambda result: (result.name, result.kind)))
        yield from (PassedOver(f"k8sgpt could not look everywhere: {error}") for error in analysis.errors)
    else:
        yield _read_result(checked(_ResultObject, document, "a k8sgpt Result").spec)


def _read_result(result: _Result) -> Reading:
    analyzer, _, kind = result.kind.rpartition("/")
    namespace, _, rest = result.name.partition("/")
    if analyzer == "Security" or kind == "ConfigMap":
        return PassedOver(f"what k8sgpt says of {result.kind} {result.name} is advice, and no failure")
    if kind in CLUSTER_SCOPED or not (namespace and rest):
        return PassedOver(f"{kind} {result.name} is in no namespace")
    target = Ref(kind, rest.partition("/")[0], namespace)
    words = f"k8sgpt on {target}: {'; '.join(failure.text for failure in result.error)}"
    parent_kind, _, parent_name = result.parent_object.partition("/")
    parent = Ref(kind_of(parent_kind), parent_name, namespace)
    return Report(namespace, parent if parent_name and Resource(parent, {}).template_path else target, words)
