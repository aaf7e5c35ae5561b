import pytest

from tests.compatibility.released_state import create_server
from tests.engines.api.harness import RecordingModelServer


@pytest.fixture
def openai_model():
    """The scripted model behind the built-in agent."""
    with RecordingModelServer() as model:
        yield model


def run_server(directory, claude_model, openai_model):
    with create_server(directory, claude_model, openai_model) as server:
        yield server
    assert "Traceback" not in server.log, server.log


@pytest.fixture
def server(tmp_path, model, openai_model):
    """Today's server, running on a copy of the state that the release wrote."""
    yield from run_server(tmp_path, model, openai_model)


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """The same, for tests that change nothing."""
    with RecordingModelServer() as model:
        yield from run_server(tmp_path_factory.mktemp("release"), model, model)
