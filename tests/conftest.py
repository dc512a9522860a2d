import os
from pathlib import Path

import platformdirs
import pytest

from lads._clients.cache import Cache

pytest_plugins = ["clusters"]

os.environ["LADS_SCHEMA_CATALOGS"] = "none"  # no test asks a public server for a schema

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def cache():
    """The user's real cache, so that programs and models are downloaded once and not for every test run."""
    return Cache(Path(os.environ.get("LADS_CACHE_DIR") or platformdirs.user_cache_dir("lads")))


@pytest.fixture(scope="session")
def shared():
    """Public sample data and incident cases, which are kept beside the checkout and not in it."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the sample data is not beside this checkout")
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "rig" in item.fixturenames:
            item.add_marker(pytest.mark.rig)
        if item.get_closest_marker("long") and not os.environ.get("LADS_TEST_LONG"):
            item.add_marker(pytest.mark.skip(reason="it runs pods for minutes: set LADS_TEST_LONG=1"))
