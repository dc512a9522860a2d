"""Where the rig keeps its files, and its addresses."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from lads._clients.cache import Cache
from lads._values.errors import ServiceError

NODE = "lads-node"
NODE_ADDRESS = "10.200.0.1"
DNS_ADDRESS = "10.200.0.10"
POD_RANGE = "10.244.0.0/24"
SERVICE_RANGE = "10.96.0.0/16"
API_SERVICE_ADDRESS = "10.96.0.1"
INNER_PORT = 6443
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


class CannotRunHere(ServiceError):
    """The machine lacks something that the rig needs. Tests skip with this as the reason."""


@dataclass(frozen=True)
class Rig:
    name: str

    @property
    def cache(self) -> Cache:
        """Programs and images, which all rigs share."""
        root = Path(os.environ.get("LADS_RIG_DIR") or platformdirs.user_cache_dir("lads-rig")).absolute()
        return Cache(root, progress=lambda message: print(message, file=sys.stderr))

    @property
    def state(self) -> Path:
        return self.cache.root / "clusters" / self.name

    @property
    def kubeconfig(self) -> Path:
        return self.state / "kubeconfig"

    @property
    def node_root(self) -> Path:
        return self.state / "root"

    @property
    def settings(self) -> Path:
        """Settings, credentials and logs. The node sees it as /cluster."""
        return self.node_root / "cluster"
