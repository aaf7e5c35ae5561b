import subprocess
import sys
from importlib.metadata import version

import click
from click.testing import CliRunner

from agentui.cli.main import COMMANDS, main


def test_help_lists_the_commands_and_imports_none_of_them():
    program = (
        "import sys; from agentui.cli.main import main; main(['-h'], standalone_mode=False);"
        "print(*sys.modules, file=sys.stderr)"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert set(COMMANDS) <= set(result.stdout.partition("Commands:")[2].split())
    loaded_modules = {name for name in result.stderr.split() if name.startswith("agentui.")}
    assert {name.rpartition(".")[2] for name in loaded_modules} == {
        "cli",
        "main",
        "terminal",
        "sanitize",
        "protocol",
        "errors",
    }


def test_every_listed_command_exists():
    for name in COMMANDS:
        assert isinstance(main.get_command(None, name), click.Command)


def test_the_version_loads_none_of_the_servers_libraries():
    program = "from agentui.cli.main import main; main(['--version'])"
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", program], capture_output=True, text=True
    )
    assert version("agentui-control-plane") in result.stdout
    assert "click" in result.stderr
    assert "pydantic" not in result.stderr


def test_an_unknown_command_is_named():
    result = CliRunner().invoke(main, ["sevre"])
    assert result.exit_code == 2
    assert "sevre" in result.output
    assert "'serve'" in result.output
