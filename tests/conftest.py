"""The setup of every test (no network, no real home, seeded cases), and the shared fixtures."""

import os
import signal
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support import claude, network
from tests.support.anthropic import ModelServer
from tests.support.server import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "explore", settings.get_profile("seeded"), derandomize=False, max_examples=2000
)
settings.load_profile("seeded")

ISOLATED = pytest.StashKey[bool]()


def pytest_addoption(parser):
    parser.addoption(
        "--online",
        action="store_true",
        help="keep the network, and run only the tests that install packages",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.addinivalue_line("markers", "online: installs packages, so it runs only with --online")
    config.addinivalue_line("markers", "project(yaml): what the `server` fixture serves, as `shop`")
    # xdist's workers inherit the namespace.
    if not config.getoption("online") and not hasattr(config, "workerinput"):
        config.stash[ISOLATED] = network.isolate()


def pytest_report_header(config):
    return f"network: {'loopback only' if config.stash.get(ISOLATED, False) else 'not cut off'}"


def pytest_collection_modifyitems(config, items):
    online = config.getoption("online")
    selected = {item for item in items if bool(item.get_closest_marker("online")) == online}
    config.hook.pytest_deselected(items=[item for item in items if item not in selected])
    items[:] = [item for item in items if item in selected]


@pytest.fixture(scope="session", autouse=True)
def _temporary_home(request, tmp_path_factory):
    """No test can reach the developer's own state, logins or keys by accident."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AGENTUI_", "ANTHROPIC_", "CLAUDE", "OPENAI_", "CODEX_")):
                patch.delenv(name)
        patch.setenv("AGENTUI_HOME", str(tmp_path_factory.mktemp("state")))
        if not request.config.getoption("online"):  # pip's settings are in the real HOME
            patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _reset_inherited_signals():
    """A background job or `nohup` ignores signals, and child processes would inherit that.

    With an empty handler this process still ignores them, and its children get the default.
    """
    for signal_number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(signal_number) == signal.SIG_IGN:
            signal.signal(signal_number, lambda signal_number, frame: None)


@pytest.fixture
def model():
    """The scripted model behind the pinned claude."""
    with ModelServer() as model:
        yield model


@pytest.fixture
def serve(tmp_path, model):
    """Starts a server: `serve(shop=YAML, env={…})`. A traceback in its log fails the test."""
    servers = []

    def start(env=None, **projects):
        directory = tmp_path / f"server-{len(servers)}"
        environment = claude.build_environment(directory / "home", model, **env or {})
        servers.append(Server(directory, environment, projects))
        stack.callback(servers[-1].stop)
        return servers[-1].start()

    with ExitStack() as stack:
        yield start
    for server in servers:
        assert "Traceback" not in server.log, server.log


@pytest.fixture
def server(request, serve):
    """A running server for the project in the nearest `project` mark, or for the demo."""
    mark = request.node.get_closest_marker("project")
    return serve(shop=mark.args[0]) if mark else serve()


@pytest.fixture(scope="session")
def browser():
    # Imported here, since most tests need no browser.
    from playwright.sync_api import expect

    from tests.support.browser import Browser

    expect.set_options(timeout=20_000)
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def tabs(browser, serve):
    """`tabs.open(server.link)` returns a signed-in page. A page error fails the test.

    It requests `serve` so that the tabs close before the servers do. Motion is reduced, since with
    no GPU a spinner takes much of a core.
    """
    with browser.profile(reduced_motion="reduce") as tabs:
        yield tabs
    assert not tabs.errors, "\n".join(tabs.errors)


@pytest.fixture
def page(server, tabs):
    """The page of `server`, signed in."""
    return tabs.open(server.link)
