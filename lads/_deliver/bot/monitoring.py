"""The bot's log (one JSON object a line, on standard error) and its Prometheus metrics."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from lads._deliver.bot.store import Store
from lads._evidence.redaction.redactor import Redactor, crash_report
from lads._values.errors import LadsError
from lads._values.objects import Resource

_logger = logging.getLogger("lads")


@dataclass(frozen=True)
class RedactorFactory:
    """Makes redactors that know the bot's own credentials. One that was kept would grow without end."""

    credentials: Sequence[str] = field(repr=False)

    def redactor(self) -> Redactor:
        redactor, data = Redactor(), {f"token-{index}": each for index, each in enumerate(self.credentials) if each}
        redactor.learn([Resource.of({"kind": "Secret", "metadata": {"name": "credentials"}, "stringData": data})])
        return redactor

    def redact(self, text: str) -> str:
        return self.redactor().redact(text)


class _JsonLines(logging.Formatter):
    def __init__(self, redactors: RedactorFactory) -> None:
        super().__init__()
        self._redactors = redactors

    def format(self, record: logging.LogRecord) -> str:
        redact = self._redactors.redactor().redact
        facts = {"message": record.getMessage(), **getattr(record, "facts", {})}
        facts |= {"traceback": crash_report(record.exc_info[1])} if record.exc_info and record.exc_info[1] else {}
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        clean = {name: redact(value) if isinstance(value, str) else value for name, value in facts.items()}
        return json.dumps({"time": moment, "level": record.levelname.lower(), **clean})


def start_logging(redactors: RedactorFactory) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines(redactors))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(capture=True)
    _logger.setLevel(logging.INFO)


def log(message: str, **facts: object) -> None:
    _logger.info(message, extra={"facts": facts})


def log_failure(error: Exception, **facts: object) -> str:
    """Returns what may be shown of it. A crash's own words can quote data that no redactor has seen."""
    is_expected = isinstance(error, LadsError | OSError)
    words = str(error) if is_expected else f"an error in lads: {type(error).__name__}"
    _logger.error(words, exc_info=None if is_expected else error, extra={"facts": facts})
    return words


class Metrics:
    """No label holds a name from the cluster, so they need no authentication."""

    def __init__(self, store: Store) -> None:
        self.registry = registry = CollectorRegistry()
        self.webhooks = Counter("lads_webhooks", "Webhook requests, by answer.", ["code"], registry=registry)
        self.incidents = Counter("lads_incidents", "Incidents worked on, by outcome.", ["outcome"], registry=registry)
        self.pulls = Counter("lads_pull_requests", "What was done about each edit.", ["action"], registry=registry)
        self.tokens = Counter("lads_model_tokens", "Prompt and completion tokens.", registry=registry)
        self.errors = Counter("lads_errors", "Failures of the cluster, forge, model or bot.", registry=registry)
        self.seconds = Histogram(
            "lads_incident_seconds", "Time spent on an incident.", buckets=(1, 10, 30, 60, 300, 900), registry=registry
        )
        Gauge("lads_queue_depth", "Alerts that wait.", registry=registry).set_function(store.depth)
