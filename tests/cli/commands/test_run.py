import json
import re
import signal
import subprocess

import psutil
import pytest
from click.testing import CliRunner

from agentui.cli.main import main
from agentui.cli.task_file import read_task_file
from agentui.system.state_directory import StateDirectory
from tests.support.anthropic import Error, Hold, Reply, Text, ToolUse
from tests.support.repositories import run_git
from tests.support.terminal import Terminal
from tests.support.waiting import wait_until

TEAM = "agents: [{id: BOSS}, {id: API, parents: [BOSS], role: Builds}]"


@pytest.fixture
def agentui(server, monkeypatch):
    """Runs a command in this process, which saves starting Python."""
    monkeypatch.setenv("AGENTUI_HOME", str(server.home))
    monkeypatch.chdir(server.root)
    return lambda *arguments, **options: CliRunner().invoke(
        main, arguments, catch_exceptions=False, **options
    )


@pytest.mark.project(TEAM)
def test_a_script_gets_the_answer_and_an_exit_code(server, model, agentui):
    model.push(
        Reply(Text('<dispatch agent="API">Build</dispatch>')),
        Reply(Text('<artifact path="a/b.md">plan</artifact>')),
        Reply(Text("Done \x1b]0;x\x07")),
    )
    (server.root / "task.md").write_text("---\ntype: bugfix\nlimits:\n  timeout: 5m\n---\nMend it")
    result = agentui("run", "@task.md", "--write-artifacts", "out")
    assert (result.exit_code, result.stdout) == (0, "Done ␛]0;x␇\n")
    assert "Mend it\n\nThis is a bug fix" in model.main_requests[0].last_user_text
    assert (server.root / "out/a/b.md").read_text().strip() == "plan"
    assert "  API  ok" in agentui("trace").stdout
    assert "Mend it" in agentui("status").stdout
    assert "Builds" in agentui("agents").stdout
    assert "API" in agentui("agents", "boss").stdout
    assert json.loads(agentui("usage", "--json").stdout)["totals"][0]["turns"] == 3
    assert "API" in agentui("usage", "--by", "agent", "-p", ".").stdout

    model.push(Reply(ToolUse("Bash", {"command": "rm -rf out"})), Reply(Text("Left it")))
    denied = agentui("run", "--json", input="\ufeffTidy\r\n")
    assert (denied.exit_code, json.loads(denied.stdout)["result"]) == (3, "Left it")
    assert "Denied, with nobody to ask" in denied.stderr
    assert (server.root / "out").exists()

    agentui("run", "Explain", "--fresh", "-", input="a log")
    assert "Explain\n\na log" in model.main_requests[-1].last_user_text
    assert "Mend it" not in model.main_requests[-1].text

    default_responder, model.responder = (
        model.responder,
        lambda _: Error(400, "invalid_request_error"),
    )
    failed = agentui("run", "Try")
    assert (failed.exit_code, failed.stdout) == (1, "")
    assert "agentui resume" in failed.stderr
    model.responder = default_responder
    assert agentui("resume").stdout == "ok\n"

    for invalid_arguments in (
        "-a NO x",
        "--engine no x",
        "--timeout soon x",
        "@no.md",
        "--strategy parallel x",
    ):
        assert agentui("run", *invalid_arguments.split()).exit_code == 2, invalid_arguments

    model.push(Reply(hold := Hold()))
    task = server.send_message("BOSS", "Wait")
    wait_until(hold.reached.is_set)
    assert agentui("stop", "").exit_code == 2
    assert f"{task['id']} BOSS cancelled" in agentui("stop").stdout


@pytest.mark.project(TEAM)
def test_a_terminal_gets_questions_and_a_live_tree_and_ctrl_c_stops_the_whole_run(server, model):
    options = [{"label": name, "description": "A database"} for name in ("SQLite", "Postgres")]
    form = {"question": "Which?", "header": "Store", "options": options, "multiSelect": False}
    model.push(
        Reply(ToolUse("AskUserQuestion", {"questions": [form]})),
        Reply(ToolUse("Bash", {"command": "rm -rf a"})),
        Reply(ToolUse("Bash", {"command": "git init -q"})),
        Reply(Text('<dispatch agent="API">Build it</dispatch>')),
        Reply(Hold()),
    )
    with Terminal(server, "run", "Go") as terminal:
        terminal.wait_for_text("A number, or text:")
        terminal.type("2\r")
        terminal.wait_for_text("command: rm -rf a")
        assert '=\\"Postgres' in json.dumps(model.main_requests[1].body)
        server.post(f"/api/questions/{server.wait_for_question()['id']}", allow=False)
        terminal.wait_for_text("answered elsewhere")
        terminal.wait_for_text("[a]lways allow git init")
        terminal.type("a\r")
        terminal.wait_for_text("  ● API running")
        terminal.wait_for_text("BOSS waiting (workers)")
        terminal.type("\x03")
        assert terminal.wait_for_exit() == 130
        assert "API cancelled" in terminal.text
    assert "git init" in (server.root / ".agentui/project.yaml").read_text()


@pytest.mark.project("agents: [{id: BOSS, model: demo}]")
def test_an_unregistered_project_runs_only_what_was_approved(server, agentui, tmp_path):
    file = tmp_path / "shop/.agentui/project.yaml"
    file.parent.mkdir(parents=True)
    file.write_text("agents: [{id: A, model: demo, permission: full}]")
    project_option, registry = ("-p", str(tmp_path / "shop")), server.registry.read_text()
    refused = agentui("run", "Hi", *project_option)
    assert refused.exit_code == 1
    assert "permission edit → full" in refused.stderr
    assert "agentui trust" in refused.stderr
    assert agentui("trust", *project_option).exit_code == 1
    assert len(server.get("/api/projects")) == 1
    assert agentui("trust", "--yes", *project_option).exit_code == 0
    assert (
        json.loads(agentui("agents", "A", "--json", *project_option).stdout)["permission"] == "full"
    )

    file.write_text("agents: [{id: A, model: demo, permission: full}, {id: B}]")
    server.post(f"/api/questions/{server.wait_for_question()['id']}", allow=False)
    assert agentui("agents", "B", *project_option).exit_code == 1
    assert "B: a new agent" in agentui("trust", "--yes", *project_option).stderr
    assert agentui("agents", "B", *project_option).exit_code == 0
    assert [project["slug"] for project in server.get("/api/projects")] == ["shop", "shop-2"]
    assert server.registry.read_text() == registry


@pytest.mark.project("agents: [{id: BOSS, isolation: worktree}]")
def test_unmerged_work_is_named_and_can_be_merged_or_discarded(server, model, agentui):
    run_git(server.root, "init")

    def create_unmerged_file(file):
        model.push(Reply(ToolUse("Write", {"file_path": file, "content": "new"})))
        stderr = agentui("run", "Write it").stderr
        return re.search(r"Not merged: (\S+), with 1 changed file", stderr)[1]

    name = create_unmerged_file("kept.txt")
    assert name in agentui("status").stdout
    assert "+new" in agentui("worktree", "diff", name).stdout
    assert agentui("worktree", "discard", name).exit_code == 2
    assert agentui("worktree", "merge", name).exit_code == 0
    assert agentui("worktree", "discard", create_unmerged_file("junk.txt"), "--yes").exit_code == 0
    assert agentui("worktree", "list").stdout == "No worktrees.\n"
    assert [file.name for file in server.root.glob("*.txt")] == ["kept.txt"]


def test_a_directory_without_a_project_gets_the_built_in_team_and_resumes_after_a_crash(
    server, model
):
    server.stop()
    (directory := server.directory / "bare").mkdir()
    (directory / "test_a.py").touch()
    home = StateDirectory(server.home)
    model.push(Reply(hold := Hold()))
    try:
        command = [server.command, "run", "--strategy", "hierarchical", "Go"]
        with subprocess.Popen(
            command, cwd=directory, env=server.env, stderr=subprocess.PIPE
        ) as run:
            wait_until(hold.reached.is_set, 60)
            psutil.Process(home.find_running_server().pid).send_signal(signal.SIGKILL)
            assert b"agentui resume" in run.communicate()[1]
        assert "interrupted" in server.run_cli("status", cwd=directory).stdout
        first = home.find_running_server()
        resumed = server.run_cli(
            "resume", "--json", cwd=directory, env=server.env | {"VIRTUAL_ENV": "/v"}
        )
        task = json.loads(resumed.stdout)
        assert (task["project"], task["state"]) == ("bare-software-leads", "ok")
        assert home.find_running_server().pid != first.pid
        assert psutil.Process(home.find_running_server().pid).environ()["VIRTUAL_ENV"] == "/v"
        assert [path.name for path in directory.iterdir()] == ["test_a.py"]
    finally:
        if address := home.find_running_server():
            psutil.Process(address.pid).terminate()


@pytest.mark.parametrize(
    "content",
    [
        "---\nagent: API\nmax_steps: 3\n---\nGo\n",
        "\ufeff---\r\nAgent: 'API'\r\nmax-steps: 3 # few\r\n---\r\n\r\nGo",
        "---\ntitle: Fix: it\nagent: API\nlimits: {maxSteps: 3}\n---\nGo",
    ],
)
def test_equivalent_task_files_parse_identically(tmp_path, content):
    (tmp_path / "t.md").write_bytes(content.encode())
    text, options = read_task_file(tmp_path / "t.md")
    assert (text, options["agent"][0], options["max_steps"][0]) == ("Go", "API", "3")


@pytest.mark.parametrize("line", ["timout: 5m", "permission: all", "limits: 3"])
def test_an_invalid_option_in_a_task_file_is_reported_with_its_line(tmp_path, line):
    (tmp_path / "t.md").write_text(f"---\n{line}\n---\nGo")
    result = CliRunner().invoke(main, ["run", f"@{tmp_path}/t.md"])
    assert result.exit_code == 2
    assert "t.md, line 2" in result.stderr


@pytest.mark.project("agents: [{id: BOSS, model: demo}]")
@pytest.mark.parametrize("arguments", [["status"], ["run", "Go"]])
def test_a_command_that_calls_the_server_does_not_import_pydantic(server, arguments):
    result = server.run_cli(
        *arguments, cwd=server.root, env=server.env | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert result.returncode == 0
    assert "httpx2" in result.stderr
    assert "pydantic" not in result.stderr
