"""The `agentui` command."""

import gc
import importlib
lazy import logging
lazy import traceback

import click
lazy from click.shell_completion import CompletionItem

from agentui.cli.terminal.sanitize import sanitize_text
from agentui.protocol.errors import Refusal

# Each command's `module:function`, and its `--help` line. A module is imported only when it runs.
COMMANDS = {
    "serve": ("commands.serve:serve", "Start the server and open the page"),
    "open": ("commands.open:open_page", "Print the sign-in link and open it"),
    "run": ("commands.run:run", "Give an agent a task, and print its answer"),
    "chat": ("commands.chat:chat", "Talk to an agent"),
    "agents": ("commands.agents:agents", "List the agents, or describe one"),
    "status": ("commands.status:status", "Show what is running, and the latest runs"),
    "resume": ("commands.resume:resume", "Resume a run that failed or was interrupted"),
    "stop": ("commands.stop:stop", "Stop a task, or every run of the project"),
    "usage": ("commands.usage:usage", "Show tokens, cost and each plan's limits"),
    "trace": ("commands.trace:trace", "Show a run's tasks on a timeline"),
    "worktree": ("commands.worktree:worktree", "Review, merge or discard an agent's worktree"),
    "trust": ("commands.trust:trust", "Approve what a project asks for"),
    "doctor": ("commands.doctor:doctor", "Find problems in this setup, each with its fix"),
    "completion": ("commands.completion:completion", "Print a shell's completion script"),
    "mcp": ("commands.mcp:mcp", "Serve the agents as MCP tools"),
    "init": ("commands.init:init", "Make a directory a project"),
    "import": ("commands.import_:import_files", "Import agents from files"),
    "export": ("commands.export:export", "Write the team in an editor's format"),
    "pack": ("commands.pack:pack", "Make an npm package of the team, or of a skill"),
    "schedule": ("commands.schedule:schedule", "Run agents later or repeatedly"),
    "skill": ("commands.skill:skill", "Install, remove and list skills"),
    "test": ("commands.test:test", "Run the team's tests, and the built-in checks"),
    "check": ("commands.check:check", "Validate a project's files"),
    "engines": ("commands.engines:engines", "Show which engines are installed and logged in"),
    "notify": ("commands.notify:notify", "Send a test notification"),
    "backup": ("commands.backup:backup", "Copy the database to a file"),
    "prune": ("commands.prune:prune", "Delete old runs, and free their disk space"),
    "service": ("commands.service:service", "Write a systemd unit or a launchd agent"),
    "worker": ("commands.worker:worker", "Run agents' turns on this machine, for a controller"),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, _, name = COMMANDS[cmd_name][0].partition(":")
        # Imported objects live until exit, so tracing them would only add to the start-up time.
        gc.disable()
        try:
            command: click.Command = getattr(importlib.import_module(f"agentui.cli.{module}"), name)
        finally:
            gc.freeze()
            gc.enable()
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand:
            raise click.NoSuchCommand(args[0], possibilities=COMMANDS, ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = [name for name in COMMANDS if name.startswith(incomplete)]
        commands = [CompletionItem(name, help=COMMANDS[name][1]) for name in names]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except Refusal as error:
            if ctx.params["debug"]:
                click.echo(sanitize_text(traceback.format_exc()), err=True)
            raise click.ClickException(sanitize_text(str(error))) from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agentui-control-plane", prog_name="agentui")
@click.option("--debug", is_flag=True, help="Log each request, and where an error came from.")
def main(debug: bool) -> None:
    """Run teams of AI agents on the CLIs that you already subscribe to."""
    if debug:
        logging.basicConfig(format="%(relativeCreated)6d ms  %(name)s  %(message)s")
        logging.getLogger("agentui").setLevel(logging.DEBUG)
