import pytest

from lads._clients import search_index
from lads._clients.cache import Cache


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("https://localhost", "https://localhost:443"),
        ("https://localhost:6333", "https://localhost:6333"),
        ("http://localhost", "http://localhost:6333"),
    ],
)
def test_https_with_no_port_goes_to_its_own(url, address, tmp_path, monkeypatch):
    used = []
    monkeypatch.setattr(search_index, "_updated_store", lambda _, client, *rest: used.append(client._client.rest_uri))
    search_index.search(Cache(tmp_path), "index", url, {}, None)
    assert used == [address]
