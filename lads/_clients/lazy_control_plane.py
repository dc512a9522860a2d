"""The embedded control plane of one run: started when it is first needed, or in the background before that."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

from lads._clients.cache import Cache
from lads._clients.cluster import Cluster
from lads._values.runtime import silent


class LazyControlPlane:
    def __init__(self, cache: Cache) -> None:
        self._cache, self._stack = cache, ExitStack()
        self._early: Future[Cluster] | None = None
        self._cluster: Cluster | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            if self._early:
                self._early.exception()  # waits, so that all which it started is stopped

    def start_early(self) -> None:
        """Nothing is downloaded on a guess, and a failure is raised only to a caller of `cluster`."""
        from lads._clients.control_plane import is_installed

        if not (self._early or self._cluster) and is_installed(self._cache):
            worker = ThreadPoolExecutor(1)
            self._early = worker.submit(self._start, replace(self._cache, progress=silent))
            worker.shutdown(wait=False)

    def cluster(self) -> Cluster:
        self._cluster = self._cluster or (self._early.result() if self._early else self._start(self._cache))
        return self._cluster

    def _start(self, cache: Cache) -> Cluster:
        from lads._clients.control_plane import control_plane

        return self._stack.enter_context(control_plane(cache))
