from concurrent.futures import ThreadPoolExecutor

import pytest

from lads._clients.cache import Cache
from lads._clients.hub import NotServedError, download
from lads._values.errors import InputError, ServiceError

pytest_plugins = ["hub_server"]

WEIGHTS = bytes(range(250)) * 8000
FILES = ["config.json", "onnx/model.onnx"]


@pytest.fixture
def hub(stand_in_hub):
    stand_in_hub.files = {"acme/tiny/config.json": b"{}", "acme/tiny/onnx/model.onnx": WEIGHTS}
    return stand_in_hub


def test_files_are_announced_fetched_once_and_then_there_offline(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "mine")
    said = []
    folder = download(Cache(tmp_path, progress=said.append), "acme/tiny", FILES)
    assert [(folder / name).read_bytes() for name in FILES] == [b"{}", WEIGHTS]
    assert said[0] == "Downloading acme/tiny (2 MB, once)"
    assert set(hub.tokens) - {None} == {"Bearer mine"}
    hub.tokens.clear()
    assert download(Cache(tmp_path, offline=True), "acme/tiny", FILES) == folder
    assert not hub.tokens


def test_offline_asks_nothing(hub, tmp_path):
    with pytest.raises(ServiceError, match="--offline"):
        download(Cache(tmp_path, offline=True), "acme/tiny", FILES)
    assert not hub.tokens


def test_a_broken_download_is_taken_up_again(hub, tmp_path):
    hub.faults = ["cut"]
    assert (download(Cache(tmp_path), "acme/tiny", FILES[1:]) / FILES[1]).read_bytes() == WEIGHTS
    assert len(hub.downloads) == 2


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_never_kept(hub, tmp_path, name):
    hub.faults = ["damage"] * 5
    with pytest.raises(ServiceError, match="checksum"):
        download(Cache(tmp_path), "acme/tiny", [name])
    assert not [path for path in (tmp_path / "hub").rglob("*") if path.is_file()]


def test_eight_at_once_download_once(hub, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        folders = set(pool.map(lambda _: download(Cache(tmp_path), "acme/tiny", FILES), range(8)))
    assert (len(folders), len(hub.downloads)) == (1, len(FILES))


def test_a_file_that_is_not_served(hub, tmp_path):
    with pytest.raises(NotServedError, match=r"acme/tiny/absent.*HF_TOKEN"):
        download(Cache(tmp_path), "acme/tiny", ["absent"])


@pytest.mark.parametrize(
    ("repo", "name"), [("../tiny", "a"), ("tiny", "a"), ("acme/tiny", "../a"), ("acme/tiny", "/a")]
)
def test_a_name_cannot_leave_the_cache(hub, tmp_path, repo, name):
    with pytest.raises(InputError):
        download(Cache(tmp_path), repo, [name])


def test_a_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "locks" / "hub-acme--tiny.lock").mkdir(parents=True)
    with pytest.raises(ServiceError, match=r"in the cache.*LADS_CACHE_DIR"):
        download(Cache(tmp_path), "acme/tiny", FILES)
