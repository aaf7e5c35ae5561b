import os
import plistlib
import re
import shlex
import subprocess

import pytest
from click.testing import CliRunner

from agentui.cli.main import main
from agentui.protocol.errors import Invalid
from agentui.system import environment
from agentui.system.state_directory import StateDirectory
from tests.support.ssh import free_port
from tests.support.tools import require_program


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home directory with special characters, and an environment with claude and a token."""
    home = tmp_path / 'O\'Néil "100%" $HOME'
    (home / "bin").mkdir(parents=True)
    (home / "bin/claude").touch(0o755)
    (home / "registry.yaml").write_text("projects: []")
    monkeypatch.chdir(home)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("AGENTUI_HOME", "state")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "s3cret")
    return home


def run_service_command(*options, **env):
    path = f"{os.getcwd()}/bin::node_modules/.bin:/nowhere:/nowhere"  # noqa: PTH109
    runner = CliRunner(env={"PATH": path, **env})
    return runner.invoke(main, ["service", "--registry", "registry.yaml", *options])


def test_systemd_parses_the_unit_with_the_intended_values(home, tmp_path):
    result = run_service_command("--for", "systemd")
    assert "finds claude." in result.stdout
    assert "will lack CLAUDE_CODE_OAUTH_TOKEN" in result.stderr
    unit = home / ".config/systemd/user/agentui.service"
    assert "s3cret" not in unit.read_text() + result.output

    def verify_unit(**env):
        command = [require_program("systemd-analyze"), "--user", "--man=no", "verify", unit]
        env |= {"XDG_RUNTIME_DIR": str(tmp_path), "HOME": str(tmp_path)}
        return subprocess.run(command, env=env, capture_output=True, text=True)

    verification = verify_unit()
    assert (verification.returncode, verification.stderr) == (0, "")
    parsed_unit = verify_unit(SYSTEMD_LOG_LEVEL="debug").stdout
    assert f"Environment: PATH={home}/bin:/nowhere\n" in parsed_unit
    assert f"Environment: AGENTUI_HOME={home}/state\n" in parsed_unit
    assert "KillMode: mixed" in parsed_unit
    argv = shlex.split(re.search("Command Line: (.*)", parsed_unit)[1].replace(r"\$", "$"))
    assert argv[-2:] == ["--registry", f"{home}/registry.yaml"]
    agent = plistlib.loads(run_service_command("--for", "launchd", "--print").stdout_bytes)
    assert argv == agent["ProgramArguments"]


def test_the_launchd_command_serves_and_never_logs_the_token(home):
    port = free_port()
    assert run_service_command("--for", "launchd", "--port", str(port)).exit_code == 0
    agent = plistlib.loads((home / "Library/LaunchAgents/local.agentui.plist").read_bytes())
    env_file = home / "state/service.env"
    assert env_file.stat().st_mode & 0o777 == 0o600
    env_file.write_text(f"{env_file.read_text()}AGENTUI_TOKEN=from-the-file\n")

    def start_server():
        return subprocess.Popen(
            agent["ProgramArguments"],
            env={"HOME": str(home), **agent["EnvironmentVariables"]},
            cwd=agent["WorkingDirectory"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    with start_server() as server:
        try:
            log = server.stdout.readline()
            assert f"running at http://127.0.0.1:{port}" in log
            assert StateDirectory(home / "state").find_running_server().token == "from-the-file"
            log += start_server().communicate()[0]
        finally:
            server.terminate()
        log += server.stdout.read()
    assert server.returncode == 0
    assert "already running" in log
    assert "from-the-file" not in log


def test_a_file_that_differs_is_replaced_only_with_force(home):
    assert run_service_command("--print").exit_code == 0
    assert not [*home.rglob("*agentui*")]
    assert run_service_command().exit_code == run_service_command().exit_code == 0
    [file] = home.rglob("*agentui*")
    (home / "state/service.env").write_text("CLAUDE_CODE_OAUTH_TOKEN=mine")
    assert "--force" in run_service_command("--port", "6000").stderr
    assert "6000" not in file.read_text()
    assert "TOKEN" not in run_service_command("--port", "6000", "--force").stderr
    assert "6000" in file.read_text()
    assert (
        "cannot hold" in run_service_command("--force", PATH="/bin\nExecStartPre=/bin/false").stderr
    )


@pytest.mark.parametrize(
    "text", ["A=x$B\n", "\ufeffA=x$B\r\n", "# Mine\n\nexport A='x$B'", 'A = "x$B"  # Mine\n']
)
def test_equivalent_env_files_parse_identically(tmp_path, text):
    (tmp_path / "env").write_bytes(text.encode())
    assert environment.read_env_file(tmp_path / "env") == {"A": "x$B"}


@pytest.mark.parametrize("line", ["s3cret", "B: s3cret", "B='s3cret", "B=s3cret\0"])
def test_an_invalid_line_is_reported_by_number_and_not_quoted(tmp_path, line):
    (tmp_path / "env").write_text(f"A=1\n\n{line}\n")
    with pytest.raises(Invalid, match="line 3: write NAME=value") as error:
        environment.read_env_file(tmp_path / "env")
    assert "s3cret" not in str(error.value)
