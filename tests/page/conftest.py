import pytest

from tests.support.server import Server


@pytest.fixture(scope="session")
def origin(tmp_path_factory):
    directory = tmp_path_factory.mktemp("origin")
    with Server(directory, {"HOME": str(directory), "PATH": "/usr/bin:/bin"}) as server:
        yield server.url


@pytest.fixture
def blank(origin, tabs):
    """A page that can import our modules, for a test that needs no app around them."""
    tabs.allow_errors("favicon.ico")
    return tabs.open(f"{origin}/health")
