import json
import shutil
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from agentui.project.instructions.workflows import expand_workflow
from tests.support.project_directory import ProjectDirectory
from tests.support.tools import require_program


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """The directory that a local npm registry serves, and the registry's URL."""
    directory = ProjectDirectory(tmp_path / "registry")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory.path)
    ) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        settings = {"registry": url, "cache": str(tmp_path / "cache"), "update_notifier": "false"}
        for name, value in (settings | {"noproxy": "127.0.0.1"}).items():
            monkeypatch.delenv(f"NPM_CONFIG_{name.upper()}", raising=False)
            monkeypatch.setenv(f"npm_config_{name}", value)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield directory, url
        server.shutdown()


def test_import_and_skill_add_read_a_published_package_back(shop, blog, registry, tmp_path):
    directory, url = registry
    shop.run("pack", "--name", "crew", "--version", "1.2.0", "--out", tmp_path / "crew")
    manifest = json.loads((tmp_path / "crew/package.json").read_text())
    manifest["scripts"] = dict.fromkeys(("postinstall", "prepack"), f"touch {tmp_path}/ran")
    (tmp_path / "crew/package.json").write_text(json.dumps(manifest))
    pack_command = [require_program("npm"), "pack", "--ignore-scripts", tmp_path / "crew"]
    subprocess.run(pack_command, cwd=directory.path, check=True, capture_output=True)
    release = manifest | {"dist": {"tarball": f"{url}/crew-1.2.0.tgz"}}
    index = {"name": "crew", "dist-tags": {"latest": "1.2.0"}, "versions": {"1.2.0": release}}
    directory.write({"crew": json.dumps(index)})

    preview = blog.json("import", directory / "crew-1.2.0.tgz", "--dry-run")
    assert preview["agents"][0]["file"] == "agents/api.md"
    assert blog.snapshot() == {}
    blog.run("import", "npm:crew")
    team = blog.project
    for original in shop.project.agents:
        imported = team.get_agent(original.id)
        for key in ("role", "instructions", "parents", "engine", "tools", "skills"):
            assert getattr(imported, key) == getattr(original, key)
    assert [agent.permission for agent in team.agents] == ["plan", "edit", "edit"]
    assert (team.get_agent("API").check, team.warnings) == (None, ())
    assert [rule.always for rule in team.rules] == [False, True, False]
    assert expand_workflow(team, "/git:ship it") == "Ship it."

    other = ProjectDirectory(tmp_path / "other")
    other.run("skill", "add", "npm:crew@1")
    assert other.json("skill", "list")[0]["origin"] == "npm:crew@1.2.0"
    assert (other / ".agentui/skills/pdf/notes/a.txt").read_text() == "Notes"
    assert not (tmp_path / "ran").exists()


def test_a_new_version_replaces_the_old_unless_agents_or_edits_would_be_lost(shop, blog, tmp_path):
    def pack_archive(yaml):
        shop.write(yaml).run("pack", "--out", tmp_path / "crew")
        return shutil.make_archive(tmp_path / "crew", "gztar", tmp_path, "crew")

    blog.run("import", pack_archive("agents: [{id: A}, {id: B, parents: A}]"))
    assert "no longer has B" in blog.run("import", pack_archive("agents: [{id: A}]"), status=1)
    archive = pack_archive("agents: [{id: A}, {id: B, parents: A, instructions: New}, {id: C}]")
    blog.write({".agentui/teams/agentui-team-shop/rules/mine.md": "Mine"})
    assert "has been edited" in blog.run("import", archive, status=1)
    blog.run("import", archive, "--force")
    assert [(agent.id, agent.instructions) for agent in blog.project.agents[1:]] == [
        ("B", "New"),
        ("C", ""),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rules/tabs.md", "ghp_" + "a1" * 18),
        ("workflows/publish.md", "npm_" + "a1" * 18),
        ("skills/pdf/run.sh", "export API_KEY=" + "a1" * 12),
        ("skills/pdf/call.md", "Authorization: Bearer " + "a1" * 18),
        ("skills/pdf/.env", "A=1"),
    ],
)
def test_pack_rejects_a_secret_without_printing_it(shop, name, text):
    before = shop.write({f".agentui/{name}": text}).snapshot()
    for options in ([], ["--dry-run"], ["--force"]):
        output = shop.run("pack", *options, status=1)
        assert name in output
        assert text not in output
    assert shop.snapshot() == before


def test_a_single_skill_is_packed_and_no_unrelated_directory_is_replaced(shop, blog):
    before = shop.write({".agentui/skills/pdf/.env.example": "API_KEY=your-key-here"}).snapshot()
    assert "skills/pdf/notes/a.txt" in shop.run("pack", "pdf", "--dry-run")
    assert "holds other files" in shop.run("pack", "--out", ".agentui", "--force", status=1)
    assert "Use --name" in shop.run("pack", "--name", "My Team", status=1)
    assert shop.snapshot() == before
    shop.run("pack", "pdf")
    assert "Installed pdf" in blog.run("skill", "add", shop / "agentui-skill-pdf")
