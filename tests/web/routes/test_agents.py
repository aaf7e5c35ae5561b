import pytest

from tests.support.anthropic import Reply, Text
from tests.support.server import Server

TEAM = "\ufeff# ours\r\nagents:\r\n- id: BOSS  # top\r\n  model: demo\r\n"
AGENTS = "/api/projects/shop/agents"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    files = {".agentui/project.yaml": TEAM, "backend/main.py": "", "NOTES": ""}
    directory = tmp_path_factory.mktemp("editing")
    with Server(directory, {"HOME": str(directory)}, {"shop": files}) as server:
        yield server
    assert "Traceback" not in server.log


def read_files(root):
    return {
        str(path.relative_to(root)): path.is_dir() or path.read_bytes() for path in root.rglob("*")
    }


def test_an_agent_is_added_edited_and_removed(shop):
    config = shop.root / ".agentui/project.yaml"
    agent = {"id": "API", "role": "Owns: the #api", "parents": ["boss"], "engine_model": "opus"}
    before = read_files(shop.root)
    draft = shop.post("/api/projects/shop/drafts", **agent, by="template")
    assert (len(draft["files"]), draft["task"], read_files(shop.root)) == (5, None, before)
    assert "Owns: the #api" in draft["files"]["API/AGENT.md"]

    written = draft["files"] | {"API/state/progress.md": "Mine"}
    added = shop.post(AGENTS, **agent, files=written)
    assert (added["parents"], added["model"]) == (["BOSS"], "opus")
    assert {path: (shop.root / path).read_text() for path in written} == written
    assert config.read_bytes().startswith(f"{TEAM}- id: API\r\n".encode())

    shop.post(AGENTS, id="DB", parents="API")
    change = {"permission": "full", "engine_model": None, "parents": ["DB", "BOSS"]}
    changed = shop.api.patch(f"{AGENTS}/api", json=change).json()
    assert (changed["permission"], changed["model"]) == ("full", None)
    assert (changed["parents"], changed["role"]) == (["DB", "BOSS"], agent["role"])
    assert shop.get("/api/questions") == []

    assert [shop.api.delete(f"{AGENTS}/{id}").status_code for id in ("API", "DB")] == [204, 204]
    assert config.read_bytes() == TEAM.encode()
    assert shop.api.post(AGENTS, json=agent | {"files": draft["files"]}).status_code == 409
    assert (shop.root / "API/state/progress.md").read_text() == "Mine"
    assert "only agent" in shop.api.delete(f"{AGENTS}/BOSS").json()["detail"]


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ({"id": "BACKEND"}, "collide with backend on macOS"),
        ({"id": "NOTES"}, "in the way"),
        ({"id": "boss"}, "already an agent BOSS"),
        ({"id": "../X"}, "letters, digits"),
        ({"id": ""}, "`id` is missing"),
        ({"id": "X", "parents": ["NOBODY"]}, "no agent 'NOBODY'"),
        ({"id": "X", "model": "sonnet"}, "claude_model"),
        ({"id": "X", "permission": "root"}, "`permission` must be"),
        ({"id": "X", "files": {"../x.md": ""}}, "not one of the agent's files"),
    ],
)
def test_a_refused_agent_writes_no_file(shop, agent, cause):
    before = read_files(shop.root)
    assert cause in shop.api.post(AGENTS, json=agent).json()["detail"]
    assert read_files(shop.root) == before


def test_a_new_project_has_one_boss_and_replaces_no_file(shop, tmp_path):
    root = tmp_path / "Shop"
    (root / "BOSS").mkdir(parents=True)
    (root / "README.md").write_text("mine")
    (root / "BOSS/AGENT.md").write_text("mine too")
    before = read_files(root)
    preview = shop.post("/api/projects/preview", root=str(root))
    assert (preview["exists"], preview["changes"], read_files(root)) == (False, [], before)
    project = shop.post("/api/projects", root=str(root), engine="codex")
    [boss] = project["agents"]
    assert (project["slug"], boss["id"], boss["engine"]) == ("shop-2", "BOSS", "codex")
    assert before.items() <= read_files(root).items()
    new = {path for path in read_files(root).keys() - before if (root / path).is_file()}
    assert new == set(preview["creates"])
    assert shop.api.post("/api/projects", json={"root": str(root)}).status_code == 409


def test_an_untrusted_project_is_added_only_as_previewed(shop, tmp_path):
    (tmp_path / ".agentui").mkdir()
    (tmp_path / ".agentui/project.yaml").write_text("agents: [{id: A, permission: full}]")
    (tmp_path / ".mcp.json").write_text("{}")
    root = str(tmp_path)
    shown = shop.post("/api/projects/preview", root=root)["changes"]
    assert len(shown) == 2
    (tmp_path / ".mcp.json").write_text("{ }")
    for approve in ([], shown):
        refused = shop.api.post("/api/projects", json={"root": root, "approve": approve})
        assert (refused.status_code, root in shop.registry.read_text()) == (409, False)
    shown = shop.post("/api/projects/preview", root=root)["changes"]
    project = shop.post("/api/projects", root=root, approve=shown)
    assert (project["agents"][0]["permission"], project["warnings"]) == ("full", [])


@pytest.mark.parametrize("root", ["relative", "/no/such/folder", "/a\0b", ""])
def test_a_path_that_is_not_a_directory_is_refused(shop, root):
    assert shop.api.post("/api/projects", json={"root": root}).status_code == 422


@pytest.mark.project("agents: [{id: BOSS}, {id: OTHER}]")
def test_a_parent_writes_the_files_and_a_busy_agent_cannot_be_removed(server, model):
    model.push(Reply(Text('<artifact path="API/AGENT.md">\nYou own the API.</artifact>')))
    draft = server.post("/api/projects/shop/drafts", id="API", parents=["BOSS"], by="parent")
    task = server.wait_for_task(draft["task"], "ok")
    assert all(f'<artifact path="{path}">' in task["prompt"] for path in draft["files"])
    assert task["artifacts"] == [{"path": "API/AGENT.md", "content": "You own the API."}]

    server.post(AGENTS, id="SLOW", model="demo")
    server.send_message("SLOW", "hello")
    assert "unfinished tasks" in server.api.delete(f"{AGENTS}/SLOW").json()["detail"]
