"""AgentUI reads a checkout's tracked registry.yaml, and never writes it."""

import hashlib
import json
import shutil

import pytest

from agentui.project.config.registry import read_registry
from agentui.system.resources import CHECKOUT
from agentui.system.state_directory import StateDirectory
from tests.support.repositories import run_git
from tests.support.server import Server
from tests.support.waiting import wait_until

TEAM = "agents: [{id: BOSS, model: demo}]"


@pytest.fixture
def server(tmp_path):
    """Serves the registry of a committed checkout, as a service unit does."""
    checkout = tmp_path / "agentui"
    (checkout / "server/agentui").mkdir(parents=True)
    for name in ("registry.yaml", "server/agentui/app.py"):
        shutil.copy(CHECKOUT / name, checkout / name)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Release"]):
        run_git(checkout, *arguments)
    server = Server(tmp_path, {"HOME": str(tmp_path / "home")}, {"shop": TEAM, "blog": TEAM})
    server.registry = checkout / "registry.yaml"
    return server


def list_slugs(server):
    return [project["slug"] for project in server.get("/api/projects")]


def test_adding_a_project_leaves_the_checkout_clean(server):
    with server:
        server.post("/api/projects", root=str(server.root), approve=["BOSS: model claude → demo"])
        assert run_git(server.registry.parent, "status", "--porcelain", "--ignored") == ""
        server.restart()
        assert list_slugs(server) == ["shop"]


def test_an_edited_checkout_registry_loads_beside_added_projects(server):
    server.registry.write_text(text := "projects: [../projects/blog]\n")
    with server:
        server.post("/api/projects", root=str(server.root), approve=["BOSS: model claude → demo"])
        assert (list_slugs(server), server.registry.read_text()) == (["blog", "shop"], text)


def test_an_edit_of_the_state_directorys_registry_applies_without_a_restart(server):
    with server:
        (server.home / "registry.yaml").write_text(json.dumps({"projects": [str(server.root)]}))
        wait_until(lambda: list_slugs(server) == ["shop"])


def test_the_two_files_combine_and_each_resolves_its_own_paths(server, monkeypatch):
    monkeypatch.setenv("AGENTUI_HOME", str(server.home))
    server.registry.write_text("projects: a\nreserve: 5\nengines: {one: {command: [cat]}}")
    (StateDirectory.locate().path / "registry.yaml").write_text(
        "projects: b\nreserve: 50\nallowed_hosts: box\nengines: {two: {acp: ./agent --acp}}"
    )
    registry = read_registry(server.registry)
    assert registry.projects == (server.registry.parent / "a", server.home / "b")
    assert (registry.reserve, registry.allowed_hosts) == (5, ("box",))
    assert registry.engines["one"].command == ("cat",)
    assert registry.engines["two"].acp == (f"{server.home}/agent", "--acp")


def test_an_installed_copy_keeps_a_checkouts_list_after_adding_a_project(server, monkeypatch):
    monkeypatch.setattr("agentui.system.state_directory.CHECKOUT", None)
    monkeypatch.setenv("AGENTUI_HOME", str(server.home))
    home = StateDirectory.locate()
    home.save_registry_path(server.registry)
    (home.path / "registry.yaml").write_text("projects: [shop]")
    assert home.get_default_registry() == server.registry


def test_the_tracked_registry_is_as_released():
    """Users have edited their copies, so `git pull` fails on any commit that changes it."""
    digest = hashlib.sha256((CHECKOUT / "registry.yaml").read_bytes()).hexdigest()
    assert digest == "0fd18109cf0f313d936af648d4aa0ae1e4561990d22ed1c7bd347ad7bd213c60"
