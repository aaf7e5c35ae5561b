import pytest

from tests.engines.driver import open_chat, open_harness


@pytest.fixture
def harness(tmp_path):
    with open_harness("claude", tmp_path) as harness:
        yield harness


@pytest.fixture
def model(harness):
    return harness.model


@pytest.fixture
async def chat(harness, tmp_path):
    async with open_chat(harness, tmp_path) as chat:
        yield chat
