"""Kustomize. Plugins and Helm inflation stay off, as they are unless a flag asks for them."""

from collections.abc import Mapping

from lads._clients.cache import Cache
from lads._clients.programs import program
from lads._clients.renderers import Output, render_copy


def build(cache: Cache, files: Mapping[str, bytes], folder: str, files_above: bool) -> Output:
    """`files_above` lets a kustomization read files outside its own folder, as Flux does."""
    restrictor = "LoadRestrictionsNone" if files_above else "LoadRestrictionsRootOnly"
    arguments = ["build", f"--load-restrictor={restrictor}", f"./{folder}"]
    return render_copy(program(cache, "kustomize", "kustomize >=5,<6"), arguments, files)
