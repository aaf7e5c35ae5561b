import pytest

from tests.engines.api.harness import create_harness
from tests.engines.driver import open_chat

pytest.register_assert_rewrite("tests.engines.steps")


@pytest.fixture
def harness(request, tmp_path):
    with create_harness(getattr(request, "param", "openai"), tmp_path / "home") as harness:
        yield harness


@pytest.fixture
async def chat(harness, tmp_path):
    async with open_chat(harness, tmp_path) as chat:
        yield chat
