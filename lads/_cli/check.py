"""`lads check`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from lads._cli import options, terminal
from lads._values.errors import InputError


class Form(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"
    GITHUB = "github"


def check(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH...", help="Folders, overlays or charts. A file stands for all that uses it."),
    ] = None,
    changed: Annotated[
        bool, Option("--changed", help="The paths are changed files: some may be gone, or be no manifests.")
    ] = False,
    since: Annotated[
        str | None, Option(metavar="COMMIT", help="Check only what uses the files that changed since then.")
    ] = None,
    exclude: Annotated[list[str] | None, Option(metavar="GLOB", help="Files or folders to leave out.")] = None,
    baseline: Annotated[Path | None, Option(metavar="FILE", help="Findings that are accepted.")] = None,
    write_baseline: Annotated[Path | None, Option(metavar="FILE", help="Accept all that is found now.")] = None,
    strict: Annotated[bool, Option("--strict", help="Also fail if something could not be checked.")] = False,
    output: Annotated[Form, Option("--output", "-o", case_sensitive=False, help="The form of the result.")] = Form.TEXT,
    crds: Annotated[
        list[Path] | None, Option(metavar="PATH", help="CustomResourceDefinitions that the repository lacks.")
    ] = None,
    kubernetes_version: options.KubernetesVersion = None,
    chart_dir: options.ChartDir = None,
    chart_hosts: options.ChartHost = None,
    offline: options.Offline = None,
    config: options.Config = None,
) -> None:
    """Run the static checks alone, with no model and no cluster."""
    from lads._api.check import check_paths
    from lads._api.settings import load_settings
    from lads._cli import check_output
    from lads._verify import waivers

    if not (paths or since or changed):
        raise InputError("name what to check, such as: lads check .")
    if write_baseline and (baseline or changed or since):
        raise InputError("--write-baseline records every finding, so it takes no --baseline, --changed or --since")
    settings = load_settings(
        config,
        Path(),
        kubernetes_version=kubernetes_version,
        chart_dir=chart_dir,
        chart_hosts=chart_hosts,
        offline=offline,
    )
    report = check_paths(
        paths or ([Path()] if since else []),
        settings.model_copy(update={"exclude": (*settings.exclude, *(exclude or ()))}),
        terminal.progress,
        changed=changed,
        since=since,
        crds=crds or (),
        baseline=baseline,
    )
    check_output.PRINTERS[output](report)
    if write_baseline:
        keys = ("file", "target", "fault", "fingerprint")
        waivers.write_baseline(write_baseline, ({key: getattr(each, key) for key in keys} for each in report.findings))
        terminal.progress(f"{write_baseline} accepts these findings. Check with --baseline {write_baseline}")
    raise Exit(int(not write_baseline and report.fails(strict)))
