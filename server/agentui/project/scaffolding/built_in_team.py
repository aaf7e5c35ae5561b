"""Loads a built-in team for a directory with no project. Its project.yaml is only in memory."""

from collections.abc import Collection, Mapping
from pathlib import Path

from agentui.project.config.loader import PROJECT_FILE
from agentui.project.formats.yaml_edit import format_inline
from agentui.project.formats.yaml_tree import parse_yaml
from agentui.project.scaffolding.stack_detection import Stack
from agentui.project.scaffolding.teams import build_team_files, get_default_engine
from agentui.project.snapshot import RequestedProject, load_requested_project


def load_built_in_team(
    root: Path, team: str, allow_patterns: Mapping[str, list[str]], engines: Collection[str]
) -> RequestedProject:
    """Load `team` for `root`. `allow_patterns` has the user's allow patterns, by agent id."""
    # An empty Stack, since a detected one would allow the test command, which needs approval.
    text = build_team_files(team, root, engine=get_default_engine(), stack=Stack())[
        str(PROJECT_FILE)
    ]
    data = parse_yaml(root / PROJECT_FILE, text).to_python()
    data["name"] = f"{root.name} ({team} team)"
    for agent in data["agents"]:
        agent["allow"] = allow_patterns.get(agent["id"], [])
    return load_requested_project(root, format_inline(data), engines)
