"""`lads undo`."""

from functools import partial
from typing import Annotated

from typer import Exit, Option

from lads._cli import options, terminal
from lads._cli.confirming import Yes, agreed

_WORDS = {
    "restored": "has its earlier values again",
    "deleted": "was deleted, as lads had created it",
    "unchanged": "had its earlier values already",
    "kept": "stays as lads made it, since it may hold data by now",
    "gone": "is gone, or is another object now, and was left alone",
}


def undo(
    apply: Annotated[str, Option(metavar="CONTEXT", help="The cluster that was changed.")],
    yes: Yes = False,
    output: options.Output = options.Format.TEXT,
    kubeconfig: options.Kubeconfig = None,
    config: options.Config = None,
) -> None:
    """Take back the last --apply on a cluster, even one that was killed."""
    from lads._api.apply import undo as take_back
    from lads._api.settings import load_settings
    from lads._clients.cluster import Cluster

    settings = load_settings(config, kubeconfig=kubeconfig)
    cluster = Cluster.connect(apply, settings.kubeconfig, writable=True)
    done = take_back(cluster, settings, partial(agreed, f"To take back on '{apply}':", yes))
    if output is options.Format.JSON:
        objects = [{"target": str(each.ref), "namespace": each.ref.namespace, "result": to} for each, to in done or ()]
        outcome = "abstained" if done is None else "undone" if done else "nothing-to-undo"
        terminal.print_json({"schema": 1, "outcome": outcome, "objects": objects})
    else:
        nothing = "Nothing was changed." if done is None else f"There is nothing to undo on '{apply}'."
        lines = [f"{change.ref} {_WORDS[result]}." for change, result in done or ()] or [nothing]
        terminal.console().print(terminal.printable("\n".join(lines)), soft_wrap=True)
    raise Exit(3 if done is None else 0)
