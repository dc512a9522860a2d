"""The control plane starts in one thread while another retrieves docs, and both need `requests`."""

import subprocess
import sys

import pytest

WATCH = """
import contextlib, sys
from pathlib import Path
from lads._clients import IMPORT_LOCK
from lads._values.errors import LadsError
def tell(event, arguments):
    if event == "import" and arguments[0] == "requests":
        print("locked" if IMPORT_LOCK._is_owned() else "unlocked")
sys.addaudithook(tell)
with contextlib.suppress(LadsError):
    exec(sys.argv[1])
"""


@pytest.mark.parametrize(
    "use",
    [
        "from lads._clients.kubeconfig import Connection; Connection('none', Path('absent'))",
        "from lads._clients.search_index import _load; _load(Path('absent'))",
        "from lads._clients.search_index import Cache, search; search(Cache(Path('cache')), 'empty', None, {}, None)",
    ],
    ids=["kubernetes", "fastembed", "qdrant"],
)
def test_a_shared_dependency_is_imported_under_the_lock(use, tmp_path):
    done = subprocess.run([sys.executable, "-c", WATCH, use], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert set(done.stdout.split()) == {"locked"}
