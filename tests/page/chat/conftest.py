import pytest

from tests.support.chat import TEAM, Chat


@pytest.fixture
def server(serve):
    return serve(shop=TEAM)


@pytest.fixture
def chat(page):
    return Chat.open(page)
