"""`agentui completion`: the script that teaches a shell the commands and their options."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script. In ~/.bashrc: eval "$(agentui completion bash)"."""
    script = get_completion_class(shell)
    assert script
    click.echo(script(context.find_root().command, {}, "agentui", "_AGENTUI_COMPLETE").source())
