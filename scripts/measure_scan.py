"""Times a scan of many pods on the embedded control plane, and counts its requests.

    python -m scripts.measure_scan [PODS]

No node runs the pods, so this script writes the status that a kubelet would. One workload in twenty crashes.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs

from lads._api.scan import scan
from lads._clients.cache import Cache
from lads._clients.control_plane import control_plane
from tests.staged_cluster import Stage, crashing, deployment, recorded, running

_NAMESPACES = 10
_REPLICAS = 20


def main(pods: int) -> None:
    cache = Cache(Path(os.environ.get("LADS_CACHE_DIR") or platformdirs.user_cache_dir("lads")))
    with control_plane(cache) as cluster:
        stages = [Stage(cluster) for _ in range(_NAMESPACES)]

        def fill(index: int) -> None:
            status = running() if index % 20 else crashing()
            stages[index % _NAMESPACES].run(deployment(f"app-{index}", _REPLICAS), status, exposed=True)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(fill, range(pods // _REPLICAS)))
        for _ in range(3):
            reader, requests = recorded(cluster)
            started = time.monotonic()
            causes = len(scan(reader).findings)
            seconds, load = time.monotonic() - started, os.getloadavg()[0]
            print(f"{pods} pods: {seconds:.1f} s, {len(requests)} requests, {causes} causes, load {load:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
