import json

from click.testing import CliRunner

from agentui.cli.main import main


def test_each_problem_is_reported_with_its_fix(tmp_path):
    root = tmp_path / "shop"
    (root / ".agentui").mkdir(parents=True)
    (tmp_path / "agentui.db").write_text("This is no database. " * 20)
    env = {"AGENTUI_HOME": str(tmp_path), "PATH": str(tmp_path)}

    def list_failed_checks(project):
        (root / ".agentui/project.yaml").write_text(project)
        result = CliRunner().invoke(main, ["doctor", "--json", "-p", str(root)], env=env)
        problems = [
            diagnostic for diagnostic in json.loads(result.stdout) if diagnostic["level"] == "fault"
        ]
        assert result.exit_code == bool(problems)
        assert all(diagnostic["fix"] for diagnostic in problems)
        return {diagnostic["check"] for diagnostic in problems}

    assert list_failed_checks("agents: [{id: A, model: codex}]") == {"database", "engines"}
    (tmp_path / "agentui.db").unlink()
    assert "projects" in list_failed_checks("agents: [{id: A, permision: full}]")
    assert list_failed_checks("agents: [{id: A, model: demo}]") == set()


def test_a_shell_completes_commands_and_options():
    def complete(words):
        env = {"_AGENTUI_COMPLETE": "bash_complete", "COMP_WORDS": f"agentui {words}"}
        env["COMP_CWORD"] = str(len(words.split()))
        return CliRunner().invoke(main, env=env, prog_name="agentui").output.split()

    assert complete("tru") == ["plain,trust"]
    assert complete("run --type bu") == ["plain,bugfix"]
    assert "_AGENTUI_COMPLETE" in CliRunner().invoke(main, ["completion", "zsh"]).output
