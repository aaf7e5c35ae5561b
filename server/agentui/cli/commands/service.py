"""`agentui service`: writes the file with which systemd or launchd keeps the server running."""

import os
import plistlib
import re
import shlex
import shutil
import sys
from pathlib import Path

import click

from agentui.cli.terminal.sanitize import print_stderr, sanitize_text
from agentui.engines.process.engine import CliEngine
from agentui.engines.process.executable import API_KEYS
from agentui.engines.registry import create_engine_registry
from agentui.protocol.errors import Conflict, Invalid
from agentui.system import environment
from agentui.system.files import create_files, resolve_symlinks, write_atomic
from agentui.system.resources import render_template
from agentui.system.state_directory import StateDirectory

LABEL = "local.agentui"
# These hold no secret, and say where the CLIs keep their logins and how tools behave.
COPIED_VARIABLES = re.compile(
    r"CLAUDE_CONFIG_DIR|(CODEX|GROK|GEMINI_CLI)_HOME|XDG_(CONFIG|DATA|STATE|CACHE)_HOME"
    r"|LANG|LC_ALL|SHELL|TZ"
)
# These can hold a secret, so only their names are printed.
SECRET_VARIABLES = re.compile(
    r"(ANTHROPIC|OPENAI|OTEL)_\w+|\w+_OAUTH_TOKEN|AGENTUI_TOKEN|(?i:https?_proxy)"
)


@click.command()
@click.option(
    "--port", type=click.IntRange(1, 65535), default=5174, show_default=True, metavar="PORT"
)
@click.option(
    "--registry",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The list of projects.  [default: the one that `serve` last used]",
)
@click.option(
    "--for",
    "manager",
    type=click.Choice(["systemd", "launchd"], case_sensitive=False),
    default="launchd" if sys.platform == "darwin" else "systemd",
    show_default=True,
)
@click.option("--print", "print_only", is_flag=True, help="Print the file, and write nothing.")
@click.option("--force", is_flag=True, help="Replace a file that differs.")
def service(port: int, registry: Path | None, manager: str, print_only: bool, force: bool) -> None:
    """Write a systemd user unit or a launchd agent, with this shell's PATH. It starts nothing."""
    home = StateDirectory.locate()
    registry = registry or home.get_last_registry()
    env_file = home.path / "service.env"
    argv = [sys.executable, "-P", "-m", "agentui", "serve", "--no-browser", "--no-link"]
    argv += ["--port", str(port), "--env-file", str(env_file)]
    if registry.exists():  # or else it is the default, and `serve` needs none
        argv += ["--registry", str(registry.absolute())]
    environ = {
        name: value for name, value in os.environ.items() if COPIED_VARIABLES.fullmatch(name)
    }
    environ |= {"PATH": _build_persistent_path(), "AGENTUI_HOME": str(home.path)}
    for text in (*argv, *environ.values()):
        if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", text):
            raise Invalid(f"A service's file cannot hold {text!a}. Rename that, or unset it.")
    engines = create_engine_registry(environ, registry)

    file, data, steps = (_build_systemd_unit if manager == "systemd" else _build_launchd_agent)(
        argv, environ
    )
    if print_only:
        click.echo(data, nl=False)
        return
    if not file.exists():
        with create_files({file: data}):
            pass
    elif force:
        write_atomic(file, data)
    elif file.read_bytes() != data:
        raise Conflict(f"{file} exists, and differs. Compare it with --print, or use --force.")
    if not env_file.exists():
        write_atomic(env_file, render_template("service/service.env").encode(), 0o600)

    cli_engines = [
        engine for engine in map(engines.get_engine, engines.names) if isinstance(engine, CliEngine)
    ]
    installed_names = [
        engine.name
        for engine in cli_engines
        if shutil.which(engine.program.command, path=environ["PATH"])
    ]
    click.echo(
        sanitize_text(f"Wrote {file}. Its PATH finds {', '.join(installed_names) or 'no CLI'}.")
    )
    if not installed_names:
        print_stderr("Install a CLI, and run this again with --force in a shell that finds it.")
    missing = {name for name in os.environ if name in API_KEYS or SECRET_VARIABLES.fullmatch(name)}
    if missing := missing - environment.read_env_file(env_file).keys():
        print_stderr(
            f"The service will lack {', '.join(sorted(missing))}. Set what it needs in {env_file}."
        )
    if (address := home.find_running_server()) and not address.background:
        print_stderr(
            f"A server is running (process {address.pid}). Unless it is the service, stop it."
        )
    click.echo(
        sanitize_text("\n  ".join(["Start it, and then sign in:\n", *steps, "agentui open"]))
    )


def _build_persistent_path() -> str:
    """A relative entry would find programs in the project that an agent works in."""
    directories = [entry for entry in os.get_exec_path() if entry.startswith("/")]
    # fnm gives each shell a link of its own, which is deleted when that shell exits.
    resolved = [
        str(resolve_symlinks(entry)) if "fnm_multishells" in entry else entry
        for entry in directories
    ]
    return os.pathsep.join(dict.fromkeys(resolved))


def _build_systemd_unit(argv: list[str], environ: dict[str, str]) -> tuple[Path, bytes, list[str]]:
    def quote_value(text: str) -> str:
        return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", text).replace("%", "%%"))

    if re.search(r"""['"\\]""", argv[0]):  # systemd refuses these in a program's path
        argv = ["/usr/bin/env", *argv]
    unit = render_template(
        "service/agentui.service",
        command=" ".join(map(quote_value, argv)),
        variables=[quote_value(f"{name}={value}") for name, value in sorted(environ.items())],
    )
    directory = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    steps = [
        "systemctl --user daemon-reload",
        "systemctl --user enable agentui",
        "systemctl --user restart agentui",
        "loginctl enable-linger",
    ]
    return directory.absolute() / "systemd/user/agentui.service", f"{unit}\n".encode(), steps


def _build_launchd_agent(argv: list[str], environ: dict[str, str]) -> tuple[Path, bytes, list[str]]:
    log = f"{environ['AGENTUI_HOME']}/server.log"
    agent = {
        "Label": LABEL,
        "ProgramArguments": argv,
        "EnvironmentVariables": environ,
        "WorkingDirectory": environ["AGENTUI_HOME"],
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ExitTimeOut": 15,
        "ProcessType": "Interactive",  # or the agents' builds and tests are throttled
        "SoftResourceLimits": {"NumberOfFiles": 4096},  # the default is 256
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    file, domain = Path.home() / f"Library/LaunchAgents/{LABEL}.plist", f"gui/{os.getuid()}"
    steps = [
        f"launchctl bootout {domain}/{LABEL} 2>/dev/null",
        f"launchctl bootstrap {domain} {shlex.quote(str(file))}",
    ]
    return file, plistlib.dumps(agent), steps
