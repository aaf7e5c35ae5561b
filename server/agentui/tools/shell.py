"""The Bash tool."""

import os
import shutil
from typing import Annotated

from pydantic import Field

from agentui.system import commands
from agentui.tools.context import ToolContext
from agentui.tools.tool import Result, tool


async def bash(
    context: ToolContext, command: str, timeout: Annotated[int, Field(ge=1, le=1800)] = 120
) -> Result:
    """Run a command with bash in your folder. It and all that it started end after `timeout`
    seconds, or when it exits."""
    bash_path = shutil.which("bash", path=os.defpath)
    # Without --norc, bash under ssh would load .bashrc and the keys that it exports.
    program = (bash_path, "--norc") if bash_path else commands.SH
    runner = commands.LocalCommandRunner(context.environ, program)
    result = await runner.run_command(command, context.cwd, timeout)
    return Result(result.format_output() or "[No output.]", failed=not result.succeeded)


TOOLS = (tool(bash, name="Bash", effect="command"),)
