"""`lads knowledge`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from lads._cli import options, terminal

if TYPE_CHECKING:
    from lads._knowledge.knowledge import Knowledge

app = Typer(help="The docs that the model reads.", no_args_is_help=True)


def _knowledge(**given: Any) -> "Knowledge":
    from lads._api.settings import load_settings
    from lads._api.wiring import cache_of, knowledge_of

    settings = load_settings(**given)
    return knowledge_of(settings, cache_of(settings, terminal.progress))


@app.command()
def add(
    source: Annotated[str, Argument(metavar="PATH|GIT-URL", help="Markdown, reStructuredText or text files.")],
    qdrant_url: options.QdrantUrl = None,
    offline: options.Offline = None,
    config: options.Config = None,
) -> None:
    """Index docs or runbooks, or bring them up to date."""
    added = _knowledge(config=config, qdrant_url=qdrant_url, offline=offline).add(source)
    for skipped in added.skipped:
        terminal.progress(f"Passed over: {skipped}")
    counts = f"{added.new} new, {added.changed} changed, {added.deleted} deleted, {added.unchanged} unchanged"
    terminal.console().print(
        terminal.printable(f"{added.origin}: {added.passages} passages. Files: {counts}."), soft_wrap=True
    )


@app.command()
def search(
    query: Annotated[list[str], Argument(help="An error message, or any words.")],
    limit: Annotated[int, Option(min=1, help="How many passages to show.")] = 5,
    output: options.Output = options.Format.TEXT,
    kubernetes_version: options.KubernetesVersion = None,
    qdrant_url: options.QdrantUrl = None,
    offline: options.Offline = None,
    config: options.Config = None,
) -> None:
    """Show what a query finds."""
    knowledge = _knowledge(config=config, qdrant_url=qdrant_url, offline=offline, kubernetes_version=kubernetes_version)
    passages = knowledge.search(" ".join(query), limit)
    if output is options.Format.JSON:
        terminal.print_json({"schema": 1, "passages": [asdict(passage) for passage in passages]})
        return
    out = terminal.console()
    for passage in passages:
        out.print(
            terminal.printable(f"{passage.title} ({passage.source}, score {passage.score:.2f})"),
            style="bold",
            soft_wrap=True,
        )
        out.print(terminal.printable(f"{passage.text}\n"), soft_wrap=True)
