import pytest

from agentui.system import notification_sender
from tests.support.clock import Clock
from tests.support.fake_engine import AppHarness
from tests.support.fake_notifications import FakeNotificationSender, configure_registry
from tests.support.repositories import run_git

TEAM = """
agents:
  - {id: BOSS}
  - {id: API, parents: BOSS}
  - {id: UI, parents: BOSS}
  - {id: LEAD, parents: BOSS}
  - {id: LEAF, parents: LEAD}
"""


@pytest.fixture
async def team(request, tmp_path):
    """A team of puppets. A `project` mark replaces its agents, or adds settings to them."""
    mark = request.node.get_closest_marker("project")
    yaml = mark.args[0] if mark else ""
    async with AppHarness(tmp_path, yaml if "agents:" in yaml else yaml + TEAM) as team:
        yield team


@pytest.fixture
def clock(team, monkeypatch):
    return Clock(team, monkeypatch)


@pytest.fixture
async def post(team, monkeypatch):
    post = FakeNotificationSender()
    monkeypatch.setattr(notification_sender, "send_notifications", post.send)
    await configure_registry(team, notify=[*post.received])
    return post


@pytest.fixture
def repo(team):
    (team.root / "app.py").write_text("".join(f"line {n}\n" for n in range(20)))
    (team.root / ".gitignore").write_text("*.secret\n")
    run_git(team.root, "init", "-b", "main")
    run_git(team.root, "add", ".")
    run_git(team.root, "commit", "-m", "First")
    return team.root
