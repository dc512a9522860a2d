"""Prometheus metrics. No label holds a name from the cluster, so they need no authentication."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from lads._deliver.bot.store import Store


class Metrics:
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
