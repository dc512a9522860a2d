"""Starts the bot. The worker has the main thread, so that a SIGTERM unwinds its trial and its servers."""

import contextlib
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from lads._api.pulls import PullSettings, forge_of, project_at
from lads._api.settings import Settings
from lads._api.wiring import require_consistent
from lads._clients.cluster import Cluster
from lads._clients.git import GitOrigin
from lads._clients.kubeconfig import Connection
from lads._clients.network import is_loopback
from lads._deliver.bot.monitoring import Metrics, RedactorFactory, log, log_failure, start_logging
from lads._deliver.bot.store import Store
from lads._deliver.bot.web import ServeSettings, serving, web_app
from lads._deliver.bot.worker import Worker, backoff
from lads._values.errors import InputError, ServiceError

_IDLE_SECONDS = 0.25
_LONGEST_PAUSE = 60


def serve(
    own: ServeSettings, pulls: PullSettings, settings_in: Callable[[Path | None], Settings], origin: GitOrigin
) -> None:
    """Returns only by an exception. Bad settings stop it at once, and a service that is down is waited for."""
    settings, forge, context = settings_in(None), forge_of(pulls, log), own.live
    if not context:
        raise InputError("name the cluster that the alerts are about, with --live CONTEXT")
    if not (own.secret or is_loopback(own.address[0])):
        raise InputError(f"set LADS_WEBHOOK_SECRET to listen on {own.listen}. With no secret, only loopback is allowed")
    require_consistent(settings)
    for named in filter(None, (context, settings.trial)):
        Connection(named, settings.kubeconfig)
    api_key = settings.api_key.get_secret_value() if settings.api_key else ""
    redactors = RedactorFactory((own.secret, pulls.token, pulls.app_key, api_key, urlsplit(origin.url).password or ""))
    folder, trouble = own.state_dir or settings.data_dir / "bot", ""

    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(_claimed(folder.expanduser()))
        store = stack.enter_context(contextlib.closing(Store(scratch.parent / "bot.sqlite")))
        metrics = Metrics(store)
        start_logging(redactors)
        web = stack.enter_context(serving(web_app(own, store, metrics, redactors, scratch, lambda: trouble), own))
        worker, failures = None, 0
        while web.is_alive():
            try:
                if worker is None:
                    project = stack.enter_context(project_at(origin, pulls, forge, scratch, own.namespaces))
                    connect = partial(Cluster.connect, context, settings.kubeconfig, writable=False)
                    worker = Worker(own, store, metrics, redactors, project, settings_in, connect)
                worker.step()
                trouble, failures = "", 0
            except Exception as error:  # the queue is on disk, and the next try may go better
                trouble, failures = redactors.redact(log_failure(error)), failures + 1
                metrics.errors.inc()
            time.sleep(min(backoff(failures), _LONGEST_PAUSE) if failures else _IDLE_SECONDS)
    raise ServiceError("the web server has stopped")


@contextlib.contextmanager
def _claimed(folder: Path) -> Iterator[Path]:
    """Yields an empty scratch folder. Two bots on one queue would do everything twice."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / "bot.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"another `lads serve` is using {folder}. Stop it, or name another --state-dir") from None
    with lock:
        shutil.rmtree(folder / "clones", ignore_errors=True)
        (folder / "clones").mkdir(mode=0o700, exist_ok=True)
        yield folder / "clones"
