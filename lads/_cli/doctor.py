"""`lads doctor`."""

from dataclasses import asdict

from typer import Exit

from lads._cli import options, terminal
from lads._values.errors import ServiceError


def doctor(
    output: options.Output = options.Format.TEXT,
    live: options.Live = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    ca_file: options.CaFile = None,
    trial: options.Trial = None,
    kubeconfig: options.Kubeconfig = None,
    offline: options.Offline = None,
    config: options.Config = None,
) -> None:
    """Say what is installed, what is reachable, and how to mend the rest."""
    from lads._api.doctor import examine
    from lads._api.settings import load_settings
    from lads._cli.rendering import table

    settings = load_settings(
        config, model=model, base_url=base_url, ca_file=ca_file, trial=trial, kubeconfig=kubeconfig, offline=offline
    )
    parts = list(examine(settings, live))
    if output is options.Format.JSON:
        terminal.print_json({"schema": 1, "parts": [asdict(part) for part in parts]})
    else:
        terminal.console().print(table((part.name, part.status, part.detail) for part in parts))
    raise Exit(ServiceError.exit_code if any(part.status == "broken" for part in parts) else 0)
