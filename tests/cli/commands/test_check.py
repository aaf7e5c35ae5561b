import json

import pytest
from click.testing import CliRunner

from agentui.cli.main import main


@pytest.fixture
def config(tmp_path):
    (tmp_path / ".agentui").mkdir()
    return tmp_path / ".agentui/project.yaml"


def test_check_finds_the_project_in_a_parent_directory_and_prints_json(config, monkeypatch):
    config.write_text("agents: [{id: A, tools: []}, {id: B, parents: a, permission: full}]")
    monkeypatch.chdir(config.parent)
    report = json.loads(CliRunner().invoke(main, ["check", "--json"]).stdout)
    keys = ("id", "parents", "engine", "permission", "tools")
    assert [[agent[key] for key in keys] for agent in report["agents"]] == [
        ["A", [], "claude", "edit", []],
        ["B", ["A"], "claude", "full", None],
    ]
    assert report["changes"] == ["B: permission edit → full"]


def test_a_warning_passes_and_an_error_fails(config, tmp_path):
    config.write_text("agents:\n- id: A\n  colour: red\n")
    result = CliRunner().invoke(main, ["check", "-p", str(tmp_path)])
    assert (result.exit_code, "line 3: `colour`" in result.stderr) == (0, True)
    config.write_text("agents:\n- id: A\n  model: sonnet\n")
    result = CliRunner().invoke(main, ["check", "-p", str(tmp_path)])
    assert (result.exit_code, f"{config}, line 3" in result.stderr) == (1, True)
