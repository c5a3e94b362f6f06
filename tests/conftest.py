from itertools import count

import pytest

from raw_client import RawClient

_numbers = count()


@pytest.fixture(autouse=True)
def cache_home(tmp_path_factory, monkeypatch):
    """No test sees the user's cache, or another test's."""
    folder = tmp_path_factory.getbasetemp() / f"cache-{next(_numbers)}"
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    return folder / "rocm-lsp"


@pytest.fixture
def start(tmp_path):
    """Starts a language server in the test's folder."""
    clients = []

    def start(prelude="", **options):
        clients.append(RawClient(tmp_path, prelude, **options))
        return clients[-1]

    yield start
    for client in clients:
        client.stop()
