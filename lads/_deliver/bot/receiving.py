"""From a webhook's body to the alerts that are queued. Only a pointer and its words are kept: evidence is read live."""

import json
import time
from collections.abc import Sequence
from pathlib import Path

from lads._deliver.bot.logs import Secrecy
from lads._deliver.bot.records import Alert
from lads._evidence.formats import parse_incidents
from lads._values.errors import InputError
from lads._values.objects import lookup

_NAME = "the request"
_OUTPUTS = 5
_CHARACTERS = 8000


def alerts_in(body: bytes, namespaces: Sequence[str], nowhere: Path, secrecy: Secrecy) -> list[Alert]:
    """Paths in a payload are passed over. They are read as if under `nowhere`, a folder without sources."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{_NAME} is not valid JSON: {error}") from None
    alerts = []
    for incident in parse_incidents(body, _NAME, nowhere, None):
        namespace = incident.namespace
        # Flux names the namespace of its own object. Only the sources can tell whose manifests failed to build.
        is_fluxs = lookup(document, ("involvedObject", "namespace")) == namespace and not incident.target
        if namespaces and namespace not in namespaces and is_fluxs and incident.evidence.output:
            namespace = namespaces[0]
        if not namespaces or namespace in namespaces:
            redactor = secrecy.redactor()
            redactor.learn_incident(incident)
            texts = (incident.description, *incident.evidence.output[:_OUTPUTS])
            description, *output = (
                redactor.redact(text)[:_CHARACTERS].encode(errors="replace").decode() for text in texts
            )
            alerts.append(
                Alert(
                    namespace=namespace,
                    target=incident.target,
                    description=description,
                    output=tuple(output),
                    received=time.time(),
                )
            )
    return alerts
