"""Interpret an agent's `tools` allow-list."""

import re

from agentui.protocol.turns import LaunchConfig


def has_tool(launch: LaunchConfig, *tools: str) -> bool:
    """Whether `launch.tools` permits any of `tools`."""
    listed_names = {name.casefold() for name in launch.tools or ()}
    return launch.tools is None or any(name.casefold() in listed_names for name in tools)


def list_tool_names(launch: LaunchConfig) -> list[str] | None:
    """Return `launch.tools` without patterns. Only Bash's are enforced, so others are omitted."""
    names = ("Bash" if name.startswith("Bash(") else name for name in launch.tools or ())
    unique_names = [name for name in dict.fromkeys(names) if "(" not in name]
    return None if launch.tools is None else unique_names


def list_bash_patterns(launch: LaunchConfig) -> list[str]:
    """Convert entries such as `Bash(git add:*)` to `allow` patterns."""
    matches = (re.fullmatch(r"Bash\((.*)\)", name, re.DOTALL) for name in launch.tools or ())
    return [re.sub(r":\*$", " *", match[1]) for match in matches if match]
